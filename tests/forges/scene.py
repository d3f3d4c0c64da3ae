"""A fork with a proposal branch, seen both by a person and through the forge under test."""

import os
import subprocess
from dataclasses import replace

from mirrorbot.forges.access import TokenAccess
from mirrorbot.git.remote import config_environment
from mirrorbot.settings.model import Config

HEAD = "mirrorbot/main"
WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}


def locate(repository, token=None, **config):
    return TokenAccess(Config(**config)).locate(repository, token)


def git_as_bot(repo, remote, command, *arguments):
    env = os.environ | config_environment(remote.git_config()) | {"GIT_TERMINAL_PROMPT": "0"}
    line = ["git", "-C", str(repo), command, remote.url, *arguments]
    return subprocess.run(line, env=env, capture_output=True, text=True)


class Scene:
    def __init__(self, host, source, files=None, *, forked=True):
        """Leaving out the upstream saves a real server two slow steps."""
        self.host = host
        self.start = source.tip()
        if forked:
            self.upstream = host.create("upstream/project", source)
            self.fork = host.fork(self.upstream)
        self.commit = (self.fork if forked else source).commit(
            "Add a feature", files or {"feature.txt": "1\n"}, branch=HEAD, parents=[self.start]
        )
        if not forked:
            self.fork = host.create("acme/project", source)
        self.forge = locate(self.fork.name).forge

    def use_token(self, token):
        self.forge = locate(self.fork.name, token).forge

    def open(self, title="Sync", body="Body", draft=False):
        self.pull = self.forge.open_pull_request(HEAD, "main", title, body, draft=draft)
        return self.pull

    def listed(self):
        return self.forge.pull_requests(HEAD, "main")

    def advance(self):
        """Moves the proposal on, as the next sync or a person would."""
        return self.fork.commit("More", {"more.txt": self.fork.tip(HEAD)}, branch=HEAD)

    def readiness(self, has_workflows=False):
        """Leaves out `base_tip`, so that tests can compare the rest."""
        found = self.forge.readiness(self.pull, self.commit, "main", has_workflows=has_workflows)
        return replace(found, base_tip=None)

    def land(self, style="merge"):
        return self.forge.land(self.pull, self.commit, "main", style, "Sync upstream", "Key: value")
