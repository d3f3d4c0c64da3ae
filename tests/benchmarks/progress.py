"""How long upstream's commits take to reach a busy, patched fork whose checks take 90 minutes.

It replays JAX's history on a simulated clock. The fork gains a commit of its own every other day.
With `--gitea` the fork is on a real Gitea, under strict protection, and starts each pass on a
fresh disk.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from bisect import bisect_right
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from unittest.mock import patch

from mirrorbot.cli.options import new_context
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.run import sync_mirror
from tests.benchmarks.digest_replay import recent_history
from tests.fakes.github.server import FakeGitHub
from tests.support.hosts import GitHubHost
from tests.support.needs import need_path
from tests.support.repos import Repo, run_git

HOUR, DAY = 3600, 24 * 3600
CHECK_TIME, FORK_COMMITS_EVERY = 1.5 * HOUR, 2 * DAY


class Replay:
    def __init__(self, host, history, folder, days, *, strict=False):
        lines = history.git(
            "log", "--first-parent", "--min-parents=1", "--reverse", "--format=%H %ct", "main"
        )
        self.commits, dates = zip(*map(str.split, lines.splitlines()), strict=True)
        self.arrivals = list(accumulate(map(int, dates), max))
        self.end = self.arrivals[-1]
        self.now = self.start = self.end - days * DAY
        self.first = self.had = bisect_right(self.arrivals, self.start)
        self.upstream = Repo.create(folder / "upstream.git")
        (self.upstream.path / "objects/info/alternates").write_text(f"{history}/objects\n")
        self._move_upstream()
        self.fork, self.strict = host.create("acme/jax", self.upstream), strict
        self.fork.commit("Our patch", {"acme/patch.txt": "0"})
        self.fork.protect("main", checks=["build"], strict=strict)
        self.own_commits, self.running, self.lags, self.landings = 0, {}, [], 0

    def run(self, interval, *, fresh_disk=False):
        """Make passes until the fork has all of the history, or is a week late."""
        while self.had < len(self.commits) and self.now < self.end + 7 * DAY:
            self.now += interval
            self._move_upstream()
            self._finish_checks()
            if fresh_disk:
                shutil.rmtree(os.environ["MIRRORBOT_HOME"], ignore_errors=True)
            self._sync()
            self._work_on_the_fork()
        self.lags += [float("inf")] * (len(self.commits) - self.had)
        differing = self.fork.repo.git("diff", "--name-only", self.commits[self.had - 1], "main")
        assert differing == "acme/patch.txt", differing
        assert self.fork.repo.read("acme/patch.txt") == str(self.own_commits)

    def _move_upstream(self):
        tip = self.commits[bisect_right(self.arrivals, self.now) - 1]
        self.upstream.git("update-ref", "refs/heads/main", tip)

    def _finish_checks(self):
        for head, began in list(self.running.items()):
            if began and self.now - began >= CHECK_TIME:
                self.fork.set_status(head, "build", "success")
                self.running[head] = None

    def _work_on_the_fork(self):
        if min(self.now, self.end) - self.start >= (self.own_commits + 1) * FORK_COMMITS_EVERY:
            self.own_commits += 1
            self.fork.commit("More of ours", {"acme/patch.txt": str(self.own_commits)})

    def _sync(self):
        mirror = Mirror(fork=self.fork.name, upstream=str(self.upstream), method="merge")
        # GitHub's hourly limits must go by the simulated clock too.
        with patch("time.time", lambda: self.now):
            (result,) = sync_mirror(mirror, new_context(Config()))
        assert result.cause in (None, "checks-expected", "checks-pending"), result.reason
        if result.outcome == "waiting" and result.proposal_commit not in self.running:
            self.fork.set_status(result.proposal_commit, "build", "pending")
            self.running[result.proposal_commit] = self.now
        if result.landed:
            self.landings += 1
            base = self.fork.repo.git("merge-base", "main", *result.merged_after)
            has = self.commits.index(base) + 1
            self.lags += [self.now - arrival for arrival in self.arrivals[self.had : has]]
            self.had = has


def report(name, replay, interval):
    # Strict protection starts the checks again whenever the fork gains a commit.
    rounds = 3 if replay.strict else 2
    limit, lags = rounds * CHECK_TIME + (rounds + 1) * interval, replay.lags
    holds = max(lags) <= limit
    print(
        f"{name}: {len(lags):,} first-parent commits in {replay.landings} landings; lag median "
        f"{statistics.median(lags) / HOUR:.1f} h, worst {max(lags) / HOUR:.1f} h; limit "
        f"{limit / HOUR:g} h: {'ok' if holds else 'MISSED'}"
    )
    return holds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=56)
    parser.add_argument("--hours", type=int, nargs="+", default=[24, 1], help="between passes")
    parser.add_argument("--gitea", action="store_true")
    options, held = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name, ExitStack() as servers:
        bundle = need_path("MIRRORBOT_HISTORIES").absolute() / "jax.bundle"
        run_git(name, "clone", "-q", "--mirror", str(bundle), "jax.git")
        history = recent_history(Repo(Path(name, "jax.git")), Path(name), options.days)
        for hours in options.hours:
            folder = Path(name, str(hours))
            if options.gitea:
                from tests.support.gitea_host import GiteaHost
                from tests.support.gitea_server import GiteaServer

                host = GiteaHost(servers.enter_context(GiteaServer()), folder / "host")
            else:
                # A token's first hour must be over when the simulated clock starts.
                with patch("time.time", lambda: 0):
                    host = GitHubHost(servers.enter_context(FakeGitHub(folder / "host")))
            os.environ.update(host.environment, MIRRORBOT_HOME=str(folder / "home"))
            replay = Replay(host, history, folder, options.days, strict=options.gitea)
            replay.run(hours * HOUR, fresh_disk=options.gitea)
            held.append(report(f"Every {hours} h on {host.kind}", replay, hours * HOUR))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
