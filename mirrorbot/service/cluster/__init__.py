"""The service on several machines: Celery carries the jobs, and PostgreSQL keeps them apart.

Only this module can be imported without the `cluster` extra.
"""

from importlib.util import find_spec

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.home import Home
from mirrorbot.service.service import Service
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from mirrorbot.store.database import database_url

_SHORTEST_TAKEOVER = 3


def cluster_service(config: Config, home: Home) -> Service:
    require_cluster(config, home)
    from mirrorbot.service.cluster.broker import Broker
    from mirrorbot.service.cluster.ledger import SharedLedger
    from mirrorbot.service.cluster.queue import CeleryQueue

    broker = Broker.reach(config)
    return Service(
        config,
        home,
        ledger=SharedLedger(broker),
        open_queue=lambda service: CeleryQueue(service, broker),
    )


def try_servers(config: Config, home: Home) -> list[str]:
    """What would keep a process from using the servers that the config names."""
    problems = []
    for needed, attempt in ((config.database_url, _try_database), (config.broker_url, _try_broker)):
        try:
            if needed is not None:
                attempt(config, home)
        except MirrorbotError as error:
            problems.append(str(error))
    return problems


def _try_database(config: Config, home: Home) -> None:
    Store.open(config, home, create=False).close()


def _try_broker(config: Config, home: Home) -> None:
    require_cluster(config, home)
    from mirrorbot.service.cluster.broker import Broker

    Broker.reach(config).close()


def require_cluster(config: Config, home: Home) -> None:
    if config.broker_url is None:
        raise UsageError(
            "Workers need broker_url (Redis) and database_url (PostgreSQL) in the config. "
            "Without broker_url, `mirrorbot serve` does all the work itself."
        )
    if database_url(config, home).get_backend_name() != "postgresql":
        raise UsageError(
            "broker_url needs a database_url of PostgreSQL, since machines cannot share SQLite. "
            "Add it and run `mirrorbot state copy`, or remove broker_url to use one process."
        )
    if not all(map(find_spec, ("celery", "redis", "psycopg"))):
        raise UsageError(
            "broker_url needs the cluster extra. In the checkout: pip install '.[cluster]'"
        )
    if config.takeover_after.total_seconds() < _SHORTEST_TAKEOVER:
        raise UsageError(f"takeover_after must be {_SHORTEST_TAKEOVER}s or more.")
