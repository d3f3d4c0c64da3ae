"""Replays JAX a day at a time through `sync` and `digest`, with faults, and checks the accounts.

Every command is a whole process. Slack is the fake on loopback. Faults come from a seed, though
the moment at which a `kill -9` lands depends on the machine. Name an empty folder as the argument
to keep the digests, daily.md and weekly.md.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from tests.fakes.slack import TOKEN, FakeSlack
from tests.support.cli import COMMAND, spawn
from tests.support.digests import accounted, entries, short
from tests.support.needs import need_path
from tests.support.repos import Repo, run_git

DAY = 24 * 3600
WORDS_PER_MINUTE = 240
FAULTS = ("429", "500", "hang", "lose", "kill")
COMMITS_TOLD = re.compile(r"Into `acme/jax`\. \D*(\d+) commit")
# Dies after an entry is in the file and before the outbox knows, a gap too short to hit by chance.
KILLED_AFTER_WRITING = """
import os, signal
from mirrorbot.cli import main
from mirrorbot.store.outbox import Outbox
Outbox.remove = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@dataclass
class Outcome:
    commits: int = 0
    digests: int = 0
    faults: Counter = field(default_factory=Counter)
    not_accounted_once: int = 0
    missing_from_slack: int = 0
    missing_threads: int = 0
    unexplained_duplicates: int = 0
    complaints: list = field(default_factory=list)
    words_per_week: list = field(default_factory=list)


class Replay:
    def __init__(self, history, folder, seed):
        self.history, self.folder, self.random = history, folder, random.Random(seed)
        self.environment = os.environ | {"MIRRORBOT_HOME": str(folder / "home")}
        self.outcome = Outcome()
        self.process = None
        self.slacks, self.planned = [], []
        self.excused = Counter()
        self.seconds = {"sync": 1.0, "digest": 1.0}

    def run(self, days):
        end = int(self.history.git("log", "-1", "--format=%ct", "main"))
        start, *tips = (self._tip_at(end - day * DAY) for day in range(days, -1, -1))
        upstream, fork = self._copy("upstream.git", start), self._copy("fork.git", start)
        with ExitStack() as stack:
            slacks = self.slacks = [stack.enter_context(FakeSlack()) for _ in range(2)]
            self._configure(*slacks)
            self._finish("sync")
            self._finish("digest")
            for day, tip in enumerate(tips, 1):
                upstream.git("update-ref", "refs/heads/main", tip)
                self._live_a_day(day, slacks)
                if day % 7 == 0:
                    self._finish("digest", "--only", "weekly")
            for slack in slacks:
                slack.faults.clear()
            self._finish("digest")
            assert fork.tip() == tips[-1]
            self._check(self.history.commits(f"{start}..{tips[-1]}"), slacks)
        return self.outcome

    def _tip_at(self, moment):
        return self.history.git("rev-list", "-1", "--first-parent", f"--min-age={moment}", "main")

    def _copy(self, name, tip):
        repo = Repo.create(self.folder / name)
        (repo.path / "objects/info/alternates").write_text(f"{self.history.path}/objects\n")
        repo.git("update-ref", "refs/heads/main", tip)
        return repo

    def _configure(self, hook, bot):
        config = {
            "mirrors": [{"name": "acme/jax", "fork": "./fork.git", "upstream": "./upstream.git"}],
            "digests": [
                {"name": "daily", "markdown": "daily.md"},
                {"name": "weekly", "markdown": "weekly.md"},
                {"name": "hook", "slack_webhook": hook.webhook},
                {"name": "bot", "slack_channel": "#jax", "slack_token": TOKEN},
            ],
        }
        config["digests"][-1]["slack_api_url"] = bot.api_url
        (self.folder / "mirrorbot.yml").write_text(json.dumps(config))
        # For the digests alone: git on a busy machine needs longer.
        (self.folder / "hasty.yml").write_text(json.dumps(config | {"timeout": "2s"}))

    def _live_a_day(self, day, slacks):
        if self.random.random() < 0.25:
            self._start("sync", kill_at_random=True)
        self._finish("sync")
        for slack in slacks:
            if not slack.faults:
                # Sometimes it is the thread that fails, after its summary has gone out.
                slack.faults.extend([None] * self.random.choice((0, 0, 1)))
                slack.faults.append(lambda slack=slack: self._fault(slack))
        daily = ("digest", "--config=hasty.yml", "--only=daily", "--only=hook", "--only=bot")
        if day % 7 == 2:
            self._start(*daily, command=[sys.executable, "-c", KILLED_AFTER_WRITING])
        elif self.random.random() < 0.4:
            self._start(*daily, kill_at_random=True)
        self._start(*daily)

    def _fault(self, slack):
        self.planned = self.planned or self.random.sample(FAULTS, len(FAULTS))
        fault = self.planned.pop()
        self.excused[slack] += fault == "lose"
        if fault == "kill":
            self.process.kill()
            return None
        self.outcome.faults[fault] += 1
        return fault

    def _start(self, *arguments, command=COMMAND, kill_at_random=False):
        requests = {slack: len(slack.requests) for slack in self.slacks}
        self.process = subprocess.Popen(
            [*command, *arguments], cwd=self.folder, env=self.environment,
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
        )  # fmt: skip
        try:
            limit = self.random.uniform(0.4, 1.2) * self.seconds[arguments[0]]
            errors = self.process.communicate(timeout=limit if kill_at_random else 300)[1]
        except subprocess.TimeoutExpired:
            self.process.kill()
            errors = self.process.communicate()[1]
        if self.process.returncode == -9:
            self.outcome.faults["kill -9"] += 1
            took_some = [s for s in self.slacks if len(s.requests) > requests[s]]
            self.excused.update(took_some[-1:])
        if "Traceback" in errors:
            self.outcome.complaints.append(errors)

    def _finish(self, *arguments):
        began = time.monotonic()
        done = spawn(*arguments, cwd=self.folder, env=self.environment)
        assert done.returncode == 0, done.stdout + done.stderr
        self.seconds[arguments[0]] = time.monotonic() - began

    def _check(self, commits, slacks):
        outcome, expected = self.outcome, Counter(short(*commits))
        daily, weekly = entries(self.folder / "daily.md"), entries(self.folder / "weekly.md")
        outcome.commits, outcome.digests = len(commits), len(daily)
        for file in (daily, weekly):
            found = Counter(accounted("".join(file)))
            outcome.not_accounted_once += (found - expected).total() + (expected - found).total()
        outcome.words_per_week = [len(_prose(entry).split()) for entry in weekly]
        for slack in slacks:
            # A repeat follows its original directly, since posts go out in order.
            runs = groupby(slack.messages, lambda message: (message.thread, message.text))
            distinct = [list(same)[-1] for _, same in runs]
            repeats = len(slack.messages) - len(distinct)
            outcome.unexplained_duplicates += max(repeats - self.excused[slack], 0)
            # A kill can put two days in one digest, so it is the commits that must add up.
            told = sum(int(n) for message in distinct for n in COMMITS_TOLD.findall(message.text))
            outcome.missing_from_slack += abs(len(commits) - told)
            outcome.complaints += slack.complaints
            if slack is slacks[-1]:
                with_areas = {m.ts for m in distinct if re.search(r"brings? \d+ change", m.text)}
                outcome.missing_threads = len(with_areas - {m.thread for m in distinct})


def _prose(entry):
    """What a reader takes in: no markers, commit ids or punctuation."""
    return re.sub(r"<!--.*-->|\(`[0-9a-f]{10}`[^)]*\)|(?<!\S)[^\w\s]+(?!\S)", "", entry)


def main():
    bundle = need_path("MIRRORBOT_HISTORIES").absolute() / "jax.bundle"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch).absolute()
        run_git(folder, "clone", "-q", "--mirror", str(bundle), "jax.git")
        outcome = Replay(Repo(folder / "jax.git"), folder, seed=1).run(days=56)
    faults = ", ".join(f"{name} x{count}" for name, count in sorted(outcome.faults.items()))
    print(f"56 days of JAX: {outcome.commits:,} commits in {outcome.digests} digests; {faults}")
    rows = [
        ("Commits not in the Markdown accounts exactly once", outcome.not_accounted_once, 0),
        ("Commits missing from Slack's digests, or told twice", outcome.missing_from_slack, 0),
        ("Slack summaries without their thread", outcome.missing_threads, 0),
        ("Slack duplicates with no unknown outcome", outcome.unexplained_duplicates, 0),
        ("Broken Slack rules, and tracebacks", len(outcome.complaints), 0),
        ("Words in the longest weekly digest", max(outcome.words_per_week), WORDS_PER_MINUTE),
    ]
    for name, value, most in rows:
        print(f"{name:52}{value:5}   at most {most:<4}{'ok' if value <= most else 'MISSED'}")
    for complaint in outcome.complaints:
        print(complaint)
    sys.exit(any(value > most for _, value, most in rows))


if __name__ == "__main__":
    main()
