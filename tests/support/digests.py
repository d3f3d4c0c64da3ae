"""A small fleet with a config, and readers for the Markdown digest's markers."""

import json
import re
import shutil
import time
from datetime import timedelta
from pathlib import Path

from mirrorbot.cli.options import new_context, read_config
from mirrorbot.delivery.branches import known_mirrors
from mirrorbot.delivery.destinations import destination_for
from mirrorbot.delivery.digests import run_digests
from mirrorbot.home import Home
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.settings.model import Config, Digest
from mirrorbot.store import Store
from tests.support.cli import invoke
from tests.support.repos import Repo

DAY = 24 * 3600


def entries(path="digest.md"):
    """Newest first."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return re.split(r"(?m)^<!-- mirrorbot:digest \w+ -->$", text)[1:]


def accounted(text, track="merged"):
    lines = re.findall(rf"(?m)^<!-- mirrorbot:{track} ([0-9a-f ]+) -->", text)
    return sorted(" ".join(lines).split())


def short(*commits):
    return sorted(commit[:12] for commit in commits)


def open_store():
    return Store.open(Config(), Home.from_environment())


def destination_named(name, timeout=5, **keys):
    context = new_context(Config(timeout=timedelta(seconds=timeout)))
    return destination_for(Digest(name=name, **keys), context)


class Office:
    """One upstream, its forks, and a mirrorbot.yml in the current folder."""

    def __init__(self, folder):
        self.folder = folder
        self.upstream = Repo.create(folder / "upstream.git")
        self.root = self.upstream.commit("Start the project", {"README": "1", "core/base.py": "1"})
        self.config = {"mirrors": [], "digests": [{"markdown": "digest.md"}]}

    def add_fork(self, name="acme", upstream=None, **keys):
        upstream = upstream or self.upstream
        fork = upstream.clone(self.folder / f"{name}.git")
        self.add_mirror(name, fork=str(fork), upstream=str(upstream), **keys)
        return fork

    def add_mirror(self, name, **keys):
        self.config["mirrors"].append({"name": name, "upstream": str(self.upstream), **keys})

    def ship(self, title, path=None, **options):
        path = path or "core/" + re.sub(r"\W", "_", title)[:40]
        return self.upstream.commit(title, {path: title}, **options)

    def write_config(self):
        (self.folder / "mirrorbot.yml").write_text(json.dumps(self.config))

    def run(self, *arguments, status=0):
        self.write_config()
        result = invoke(*arguments)
        assert result.exit_code == status, result.output
        return result

    def wipe_disk(self):
        shutil.rmtree(Home.from_environment().state, ignore_errors=True)

    def next_entry(self, status=0):
        """Runs `digest`, and returns the entry that it added, if it added one."""
        before = entries()
        self.run("digest", status=status)
        after = entries()
        assert len(after) - len(before) in (0, 1)
        return after[0] if len(after) > len(before) else None

    def sync_and_digest(self, *arguments, status=0):
        self.run("sync", *arguments, status=status)
        return self.next_entry()

    @property
    def accounted(self):
        return accounted("".join(entries()))


class Recorded:
    """Digests from results that are recorded by hand, on a clock of its own."""

    def __init__(self, office, store):
        office.write_config()
        self.office, self.store, self.now = office, store, time.time()

    def configure(self, **keys):
        keys = {"markdown": "digest.md"} | keys
        unset = ["markdown"] if keys["markdown"] is None else []
        self.office.config["digests"] = [{k: v for k, v in keys.items() if k not in unset}]
        self.office.write_config()

    def result(self, outcome, mirror="acme", **fields):
        upstream = str(self.office.upstream)
        fields = {"branch": "main", "upstream_branch": "main", "upstream": upstream} | fields
        return SyncResult(mirror, upstream, Outcome(outcome), f"It is {outcome}.", **fields)

    def digest(self):
        context = new_context(read_config(None))
        context.clock = lambda: self.now
        mirrors = known_mirrors(context.config, self.store.mirrors.states())
        [run] = run_digests(context.config.digests, mirrors, context, store=self.store)
        assert not run.problems
        return next(iter(entries()), "") if run.posted else None

    def after(self, *results, days=0.1):
        self.now += days * DAY
        self.store.mirrors.record(results, self.now)
        return self.digest()
