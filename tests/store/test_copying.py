import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mirrorbot.errors import UsageError
from mirrorbot.home import Home
from mirrorbot.service.service import Service
from mirrorbot.settings.model import Config
from mirrorbot.store import Store, tables
from tests.store.formats import make
from tests.support.cli import invoke

STATE = [table for table in tables.metadata.sorted_tables if table is not tables.leases]


def opened(url=None):
    return Store.open(Config(database_url=url), Home.from_environment())


def contents(url=None):
    with opened(url) as store, store.database.reading() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in STATE
        }


def copy(url, *arguments):
    Path("mirrorbot.yml").write_text("database_url: ${DATABASE_URL}\n")
    return invoke("state", "copy", *arguments, env={"DATABASE_URL": url})


@pytest.fixture
def used_sqlite():
    Path("home").mkdir()
    with closing(sqlite3.connect("home/mirrorbot.db")) as connection:
        connection.executescript(Path(make.__file__).with_name("0001.sql").read_text())
    with opened() as store:
        store.mirrors.record([make.RESULT] * 2500, make.NOW + 0.123456, {"acme/engine": "print"})
        with store.database.writing() as connection:
            connection.execute(tables.runs.delete().where(tables.runs.c.id % 7 == 0))


@pytest.mark.real
def test_every_row_arrives_and_numbering_goes_on(used_sqlite, postgres):
    before, url = contents(), postgres.new_database()
    assert {name for name, rows in before.items() if not rows} == {
        "digest_problems",
        "shared_state",
    }

    done = copy(url)

    assert done.exit_code == 0, done.stderr
    assert f"runs\t{len(before['runs'])}" in done.stdout
    assert postgres.password[:12] not in done.output
    assert contents(url) == contents() == before
    with opened(url) as store, store.database.writing() as connection:
        for table in (tables.runs, tables.outbox):
            row = before[table.name][-1]._asdict()
            last = row.pop("id")
            assert connection.execute(table.insert().values(row)).inserted_primary_key[0] > last


@pytest.mark.real
def test_serve_does_not_start_afresh_beside_state_that_was_not_copied(used_sqlite, postgres):
    url, home = postgres.new_database(), Home.from_environment()
    with pytest.raises(UsageError, match="Run `mirrorbot state copy` first"):
        Service(Config(database_url=url), home)

    assert copy(url).exit_code == 0
    with Service(Config(database_url=url), home) as service:
        assert service.health().scheduling


@pytest.mark.real
def test_a_target_that_holds_state_is_refused(used_sqlite, postgres):
    url = postgres.new_database()
    with opened(url) as store:
        store.upkeep.take_turns(["another"], make.NOW, 0)
    before = contents(url)

    done = copy(url)

    assert (done.exit_code, contents(url)) == (2, before)
    assert "already holds state (in chores)" in done.stderr


@pytest.mark.real
def test_a_failure_near_the_end_leaves_the_target_empty(used_sqlite, postgres):
    url = postgres.new_database()
    opened(url).close()
    postgres.query(url, "ALTER TABLE runs ADD CONSTRAINT few CHECK (id < 2400)")

    assert copy(url).exit_code == 1
    assert not any(contents(url).values())

    postgres.query(url, "ALTER TABLE runs DROP CONSTRAINT few")
    Path("home/mirrorbot.db").rename("moved.db")
    assert copy(url, "--from", "moved.db").exit_code == 0


@pytest.mark.parametrize(
    ("url", "said"),
    [("sqlite:///other.db", "Set database_url"), ("postgresql://127.0.0.1/x", "no state at")],
)
def test_both_ends_must_be_there(url, said):
    done = copy(url)
    assert done.exit_code == 2
    assert said in done.stderr
    assert not Path("home/mirrorbot.db").exists()


def test_another_programs_database_is_left_alone():
    with closing(sqlite3.connect("notes.db")) as connection:
        connection.execute("CREATE TABLE notes (text)")
    before = Path("notes.db").read_bytes()
    assert "no state at notes.db" in copy("postgresql://127.0.0.1/x", "--from", "notes.db").stderr
    assert Path("notes.db").read_bytes() == before
