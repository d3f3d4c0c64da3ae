import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from mirrorbot.delivery.sending import Urgency, send_pending
from mirrorbot.errors import UsageError
from mirrorbot.home import Home
from mirrorbot.results import Cause
from mirrorbot.settings.model import Config
from mirrorbot.store import Store, StoreError, tables
from mirrorbot.store.database import MIGRATIONS, REVISIONS
from tests.store.formats import make
from tests.support.digests import destination_named


def open_with(config):
    return Store.open(config, Home.from_environment())


def test_the_migrations_make_the_schema_that_the_code_uses(store):
    scripts = ScriptDirectory(str(MIGRATIONS)).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == REVISIONS
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


@pytest.mark.parametrize("revision", REVISIONS)
def test_every_released_format_still_reads_and_its_posts_still_go_out(revision):
    Path("home").mkdir()
    with closing(sqlite3.connect("home/mirrorbot.db")) as connection:
        connection.executescript(Path(make.__file__).with_name(f"{revision}.sql").read_text())

    with open_with(Config()) as store:
        [state], [run] = store.mirrors.states(), store.mirrors.runs("acme/engine")
        assert state.result == run.result == make.RESULT
        assert (state.position.merged, state.position.proposed) == ((make.OLD,), (make.NEW,))
        assert store.cursors.read("log").cursors == {make.KEY: make.CURSOR}
        assert store.mirrors.fingerprints() == {"acme/engine": "fingerprint"}
        assert send_pending(
            destination_named("log", markdown="log.md"), store.outbox, Urgency()
        ).posts
    assert "## Upstream digest" in Path("log.md").read_text()


def test_a_newer_database_is_refused(store, config):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer release"):
        open_with(config)


def test_several_may_create_the_database_at_once(config):
    def record(_):
        with open_with(config) as store:
            store.mirrors.record([make.RESULT], make.NOW)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record, range(4)))
    with open_with(config) as store:
        assert len(store.mirrors.runs("acme/engine")) == 4


def test_a_file_that_is_no_database_is_named_and_left_alone():
    Path("home").mkdir()
    Path("home/mirrorbot.db").write_text("notes " * 100)
    with pytest.raises(StoreError, match=r"mirrorbot\.db: file is not a database"):
        open_with(Config())
    assert Path("home/mirrorbot.db").read_text() == "notes " * 100


@pytest.mark.parametrize("url", ["hunter22", "mysql://me:hunter22@db/x", "sqlite://"])
def test_a_wrong_url_is_explained_without_being_quoted(url):
    with pytest.raises(UsageError, match="must look like") as caught:
        open_with(Config(database_url=url))
    assert "hunter22" not in str(caught.value)


@pytest.mark.parametrize("is_restored", [True, False])
def test_a_file_that_is_replaced_or_deleted_while_open_is_followed(is_restored):
    with open_with(Config()) as store:
        store.mirrors.record([make.RESULT], make.NOW)
        Path("copy").write_bytes(Path("home/mirrorbot.db").read_bytes())
        Path("home/mirrorbot.db").unlink()
        if is_restored:
            Path("copy").rename("home/mirrorbot.db")
        store.mirrors.record([make.RESULT], make.NOW + 1)
        with open_with(Config()) as other:
            assert len(other.mirrors.runs("acme/engine")) == 1 + is_restored


def test_a_retired_mirror_of_the_first_format_gets_its_cause(store):
    old = replace(make.RESULT, reason="No longer synced: it was deleted.", cause=None)
    store.mirrors.record([old], make.NOW)
    assert store.mirrors.states()[0].result.cause is Cause.RETIRED
