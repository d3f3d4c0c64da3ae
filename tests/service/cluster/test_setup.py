import subprocess
import sys
from pathlib import Path

import pytest

from mirrorbot.service import cluster
from tests.support.cli import invoke

POSTGRES = "database_url: postgresql://bot:hunter2hunter2@127.0.0.1/state\n"
REDIS = "broker_url: redis://:hunter2hunter2@127.0.0.1/0\n"


def refusal(command, config):
    Path("mirrorbot.yml").write_text(f"mirrors: [acme/engine]\n{config}")
    done = invoke(command)
    assert done.exit_code == 2
    assert "hunter2" not in done.output
    return done.stderr


@pytest.mark.parametrize("config", ["", POSTGRES])
def test_a_worker_needs_a_broker(config):
    assert "Workers need broker_url" in refusal("worker", config)


@pytest.mark.parametrize("command", ["serve", "worker"])
@pytest.mark.parametrize(
    ("config", "said"),
    [
        (REDIS, "cannot share SQLite"),
        (REDIS + "database_url: sqlite:///state.db", "cannot share SQLite"),
        (REDIS + POSTGRES, "pip install '.[cluster]'"),
    ],
)
def test_half_a_cluster_is_explained(command, config, said, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # `serve` would keep them.
    assert said in refusal(command, config)


def test_nothing_outside_the_cluster_imports_its_libraries():
    script = (
        "import sys, mirrorbot.cli.serve, mirrorbot.cli.worker, mirrorbot.service.cluster;"
        "print(*{'celery', 'kombu', 'redis', 'psycopg'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []
