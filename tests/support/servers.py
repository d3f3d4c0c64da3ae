"""Throw-away Redis and PostgreSQL on loopback, which can be stopped and started with their data."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.needs import missing, need_program
from tests.support.waiting import PATIENCE, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """A context manager. Subclasses have `_install`, which sets `_command`, and `_answers`."""

    def __init__(self):
        self.port = free_port()
        self._process = self._environment = None
        # PostgreSQL and Gitea will not run as root, and nobody else can enter pytest's folders.
        self.user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())

    def __enter__(self):
        with ExitStack() as undo:
            folder = tempfile.TemporaryDirectory(
                prefix="mirrorbot-server-", ignore_cleanup_errors=True
            )
            self.folder = self.hand_over(Path(undo.enter_context(folder)))
            undo.callback(self.stop)
            self._install()
            self.start()
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def start(self):
        with open(self.folder / "output.log", "ab") as output:
            self._process = self._spawn(self._command, output)
        wait_until(self._is_up, f"{type(self).__name__} to start")

    def stop(self):
        if self._process:
            # All take this to mean: drop every client, save, and exit.
            self._process.send_signal(signal.SIGINT)
            self._process.wait(PATIENCE)
            self._process = None

    def hand_over(self, path):
        os.chown(path, self.user.pw_uid, -1)
        return path

    def _spawn(self, command, output):
        identity = {"user": self.user.pw_uid, "group": self.user.pw_gid, "extra_groups": []}
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **(identity if os.getuid() == 0 else {}),
        )

    def _run(self, command):
        process = self._spawn(command, subprocess.PIPE)
        output = process.communicate(timeout=PATIENCE)[0].decode()
        assert process.returncode == 0, output
        return output

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "output.log").read_text()
        return self._answers()


class _ServerWithPassword(Server):
    """It needs quoting in a URL, as generated ones often do."""

    def __init__(self):
        super().__init__()
        self.password = f"{secrets.token_hex(6)}/@{secrets.token_hex(6)}"
        self._address = f"{quote(self.password, safe='')}@127.0.0.1:{self.port}"


class RedisServer(_ServerWithPassword):
    @property
    def url(self):
        return f"redis://:{self._address}/0"

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)

    def lose_data(self):
        """While it is stopped."""
        shutil.rmtree(self.folder / "appendonlydir")

    def history(self):
        """Every write since it was last empty."""
        return b"".join(file.read_bytes() for file in self.folder.glob("appendonlydir/*"))

    def _install(self):
        settings = ["bind 127.0.0.1", f"port {self.port}", f"requirepass {self.password}"]
        settings += ['save ""', "appendonly yes", "auto-aof-rewrite-percentage 0"]
        (self.folder / "redis.conf").write_text("\n".join(settings))
        self._command = [need_program("redis-server"), self.folder / "redis.conf"]

    def _answers(self):
        import redis

        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class PostgresServer(_ServerWithPassword):
    _numbers = itertools.count()

    def new_database(self):
        """Returns its URL."""
        name = f"state_{next(self._numbers)}"
        self.query(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def query(self, url, statement):
        import psycopg

        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _url(self, database):
        return f"postgresql://mirrorbot:{self._address}/{database}"

    def _install(self):
        # Debian keeps the server's programs off PATH.
        asked = [need_program("pg_config"), "--bindir"]
        programs = Path(subprocess.check_output(asked, text=True).strip())
        if not (programs / "postgres").exists():
            missing("the PostgreSQL server")
        (self.folder / "password").write_text(self.password)
        flags = ["--username=mirrorbot", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        flags += ["--encoding=UTF8", "--no-locale"]
        self._run([programs / "initdb", *flags, "data"])
        self._command = [programs / "postgres", "-D", "data", "-F", "-k", ""]
        self._command += ["-h", "127.0.0.1", "-p", str(self.port)]

    def _answers(self):
        import psycopg

        try:
            return self.query(self._url("postgres"), "SELECT 1")
        except psycopg.OperationalError:
            return False


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.real)])
def database_url(request):
    """The config's `database_url` for each kind of database: None, or a new and empty one's."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
