import pytest

from tests.support.daemons import TAKEOVER, Deployment


@pytest.fixture
def cluster(tmp_path, redis_server, postgres):
    servers = {"redis": redis_server, "database_url": postgres.new_database()}
    with Deployment(tmp_path / "cluster", takeover=TAKEOVER, **servers) as cluster:
        yield cluster
        for daemon in cluster.daemons:
            print(f"--- {daemon.home.name}\n{daemon.log}")
            assert not daemon.bugs()
            for half in (*redis_server.password.split("/@"), *postgres.password.split("/@")):
                assert half not in daemon.log
