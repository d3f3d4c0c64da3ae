"""Writes the fixture of the current format: `python -m tests.store.formats.make`.

Run it once for each new revision. The dump of a released format is never written again.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from mirrorbot.home import Home
from mirrorbot.results import CommitTitle, Conflict, Outcome, SyncResult, TakenPatch
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from mirrorbot.store.database import REVISIONS
from mirrorbot.store.records import Cursor, Post

OLD, NEW, OURS = "a" * 40, "b" * 40, "c" * 40
NOW = 1_700_000_000.5
RESULT = SyncResult(
    "acme/engine",
    "acme/engine",
    Outcome.CONFLICT,
    "1 file conflicts.",
    branch="main",
    upstream="example/engine",
    upstream_branch="main",
    before=OURS,
    after=OURS,
    upstream_commit=NEW,
    pull_request=7,
    conflicts=(Conflict("solver.py", "content", (CommitTitle(NEW, "Rework the solver"),)),),
    merged_before=(OLD,),
    merged_after=(OLD,),
    dropped=(CommitTitle(OURS, "Tune the solver"),),
    taken=(TakenPatch(OURS, "Tune the solver", NEW, "patch-id"),),
)
KEY = ("acme/engine", "main")
CURSOR = Cursor(
    "example/engine main", "acme/engine", started=(OLD,), merged=(OLD,), alerts=("conflict",)
)
ENTRY = {"date": "2023-11-14", "text": "## Upstream digest\n", "accounts": [["merged", [OLD[:12]]]]}


def fill(store):
    store.mirrors.record([RESULT], NOW, {"acme/engine": "fingerprint"})
    post = Post("log", "0123abcd", "markdown", [ENTRY], NOW)
    store.cursors.move(store.cursors.read("log"), {KEY: CURSOR}, post, NOW)
    store.upkeep.take_turns(["state"], NOW, 1)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Store.open(Config(), Home.at(Path(folder))) as store,
    ):
        fill(store)
        with closing(sqlite3.connect(store.database.name)) as connection:
            dump = "\n".join(connection.iterdump())
    Path(__file__).with_name(f"{REVISIONS[-1]}.sql").write_text(dump + "\n")


if __name__ == "__main__":
    main()
