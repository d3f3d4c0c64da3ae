"""A small fleet with a config, and readers for the Markdown digest's markers."""

import json
import re
from pathlib import Path

from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store import Store
from tests.support.cli import invoke
from tests.support.repos import Repo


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
