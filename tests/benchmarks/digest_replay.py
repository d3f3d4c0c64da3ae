"""Replays JAX a day at a time through `sync` and `digest`, with faults, and checks the accounts.

Every command is a whole process on the history's own clock, and starts on a wiped disk with a
state repository. On some days the disk holds an old database, or the repository is put back.
Slack is the fake on loopback. Faults come from a seed, though the moment at which a `kill -9`
lands depends on the machine. With --folder the digests are kept: lead.md is one to read.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from urllib.parse import parse_qs

from mirrorbot.delivery.state import STATE_REF
from tests.fakes.slack import TOKEN, FakeSlack
from tests.support.digests import accounted, entries, short
from tests.support.needs import need_path
from tests.support.repos import Repo, run_git

DAY = 24 * 3600
WORDS_PER_MINUTE = 240
FAULTS = ("429", "500", "hang", "lose", "kill")
AS_A_PERSON = ("-c", "user.name=Test Author", "-c", "user.email=author@example.invalid")
RESTORES = ("old database", "old state repository")
RANGE_TOLD = re.compile(r"<https://bot.example/changelog\?([^|]*)\|")
LAUNCHER = """
import os, signal, time
real, offset = time.time, float(os.environ["NOW"]) - time.time()
time.time = lambda: real() + offset
from mirrorbot.cli import main
if os.environ["DIE_AFTER_WRITING"]:
    # After an entry is in the file and before the outbox knows: too short a gap to hit by chance.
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
    unsaid_restores: int = 0
    complaints: list = field(default_factory=list)
    words_per_week: list = field(default_factory=list)


@dataclass
class Backup:
    database: bytes
    state: str
    told: dict
    """For each Slack, the commits that it had heard of."""


class Replay:
    def __init__(self, history, folder, seed, *, keep_disk=False):
        self.history, self.folder, self.random = history, folder, random.Random(seed)
        self.home, self.keep_disk = folder / "home", keep_disk
        self.outcome = Outcome()
        self.process = self.state = self.old_database = None
        self.slacks, self.planned, self.restores, self.backups = [], [], [], []
        self.excused = Counter()
        """For each Slack, the messages whose outcome the bot could not know."""
        self.forgotten = {}
        """For each Slack, how often each commit was told and then taken out of the state."""
        self.seconds = {"sync": 1.0, "digest": 1.0}
        self.now, self.ranges = 0, {}

    def run(self, days):
        end = int(self.history.git("log", "-1", "--format=%ct", "main")) // DAY * DAY + 10 * 3600
        moments = [end - day * DAY for day in range(days, -1, -1)]
        start, *tips = map(self._tip_at, moments)
        upstream, fork, patched = (self._copy(n, start) for n in ("upstream", "fork", "patched"))
        self.state = Repo.create(self.folder / "state.git")
        self._patch(patched, tips[days // 2 - 1], tips[days // 2 + 1])
        with ExitStack() as stack:
            slacks = self.slacks = [stack.enter_context(FakeSlack()) for _ in range(2)]
            self.forgotten = {slack: Counter() for slack in slacks}
            self._configure(*slacks)
            self.now = moments[0]
            self._finish("sync")
            self._finish("digest")
            for day, tip in enumerate(tips, 1):
                self.now = moments[day]
                upstream.git("update-ref", "refs/heads/main", tip)
                if day == days * 7 // 8:
                    self._give_up_the_patch(patched, tip)
                self._live_a_day(day)
            for slack in slacks:
                slack.faults.clear()
            self._finish("digest")
            assert fork.tip() == tips[-1]
            self._check(self.history.commits(f"{start}..{tips[-1]}"))
        return self.outcome

    def _tip_at(self, moment):
        return self.history.git("rev-list", "-1", "--first-parent", f"--min-age={moment}", "main")

    def _copy(self, name, tip):
        repo = Repo.create(self.folder / f"{name}.git")
        (repo.path / "objects/info/alternates").write_text(f"{self.history.path}/objects\n")
        repo.git("update-ref", "refs/heads/main", tip)
        return repo

    def _patch(self, fork, before, after):
        """Change files that upstream first changes halfway through, and so conflict from then."""

        def changed(old, new):
            return set(self.history.git("diff", "--name-only", "--diff-filter=M", old, new).split())

        paths = sorted(changed(before, after) - changed(fork.tip(), before))
        fork.commit("Tune for our hardware", dict.fromkeys(paths[:: len(paths) // 3 + 1], "ours"))

    def _give_up_the_patch(self, fork, tip):
        merge = fork.git(
            *AS_A_PERSON, "commit-tree", f"{tip}^{{tree}}", "-p", "main", "-p", tip, "-m", "Merge"
        )
        fork.git("update-ref", "refs/heads/main", merge)

    def _configure(self, hook, bot):
        plain, weekly = {"mirrors": "acme/jax"}, {"schedule": "0 9 * * mon"}
        in_channel = {"slack_channel": "#jax", "slack_token": TOKEN, "slack_api_url": bot.api_url}
        config = {
            "defaults": {"upstream": "./upstream.git"},
            "mirrors": [
                {"name": "acme/jax", "fork": "./fork.git"},
                {"name": "acme/patched", "fork": "./patched.git", "method": "merge"},
            ],
            "digests": [
                {"name": "daily", "markdown": "daily.md", **plain},
                {"name": "weekly", "markdown": "weekly.md", **plain, **weekly},
                {"name": "lead", "markdown": "lead.md", "mirrors": "acme/patched", **weekly},
                {"name": "hook", "slack_webhook": hook.webhook, **plain},
                {"name": "bot", **in_channel, **plain},
            ],
            "web": {"url": "https://bot.example"},
            **({} if self.keep_disk else {"state_repository": "./state.git"}),
        }
        (self.folder / "mirrorbot.yml").write_text(json.dumps(config))
        # For the runs that meet a hanging Slack alone: git on a busy machine needs longer.
        (self.folder / "hasty.yml").write_text(json.dumps(config | {"timeout": "5s"}))

    def _live_a_day(self, day):
        if self.backups and (self.random.random() < 0.2 or day in (3, 5)):
            self._restore(self.random.choice(self.backups[-4:-1] or self.backups))
        if self.random.random() < 0.25:
            self._start("sync", kill_at_random=True)
        self._finish("sync")
        for slack in self.slacks:
            if not slack.faults:
                # Sometimes it is the thread that fails, after its summary has gone out.
                slack.faults.extend([None] * self.random.choice((0, 0, 1)))
                slack.faults.append(lambda slack=slack: self._fault(slack))
        due = ("digest", "--due", "--config=hasty.yml")
        if day % 7 == 2:
            self._start(*due, die_after_writing=True)
        elif self.random.random() < 0.4:
            self._start(*due, kill_at_random=True)
        self._start(*due)
        if not self.keep_disk and (database := self.home / "mirrorbot.db").exists():
            told = {slack: self._told(slack) for slack in self.slacks}
            self.backups.append(Backup(database.read_bytes(), self.state.refs()[STATE_REF], told))

    def _restore(self, backup):
        self.restores = self.restores or self.random.sample(RESTORES, len(RESTORES))
        self.outcome.faults[kind := self.restores.pop()] += 1
        if kind == "old database":
            self.old_database = backup.database
            return
        self.state.git("update-ref", STATE_REF, backup.state)
        # A post may have reached Slack while the old state still had it as unsent.
        state = json.loads(self.state.git("show", f"{STATE_REF}:state.json"))
        unsent = set(self._commits_in(json.dumps(state["outbox"])))
        for slack in self.slacks:
            remembered = backup.told[slack].keys() - unsent
            self.forgotten[slack].update(self._told(slack).keys() - remembered)
            self.excused[slack] += 1  # It may also hold a post that has gone out since.
        self.backups.clear()

    def _fault(self, slack):
        self.planned = self.planned or self.random.sample(FAULTS, len(FAULTS))
        fault = self.planned.pop()
        self.excused[slack] += fault == "lose"
        if fault == "kill":
            self.process.kill()
            return None
        self.outcome.faults[fault] += 1
        return fault

    def _start(self, *arguments, kill_at_random=False, die_after_writing=False):
        self._prepare_disk(is_digest=arguments[0] == "digest")
        requests = {slack: len(slack.requests) for slack in self.slacks}
        self.now += 600
        variables = {"NOW": str(self.now), "DIE_AFTER_WRITING": "1" * die_after_writing}
        began = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-c", LAUNCHER, *arguments], cwd=self.folder,
            env=os.environ | variables | {"MIRRORBOT_HOME": str(self.home)},
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
        )  # fmt: skip
        try:
            limit = self.random.uniform(0.4, 1.2) * self.seconds[arguments[0]]
            errors = self.process.communicate(timeout=limit if kill_at_random else 900)[1]
        except subprocess.TimeoutExpired:
            self.process.kill()
            errors = self.process.communicate()[1]
        if self.process.returncode == -9:
            self.outcome.faults["kill -9"] += 1
            took_some = [s for s in self.slacks if len(s.requests) > requests[s]]
            self.excused.update(took_some[-1:])
        else:
            self.seconds[arguments[0]] = time.monotonic() - began
        if "Traceback" in errors:
            self.outcome.complaints.append(errors)
        return errors

    def _prepare_disk(self, *, is_digest):
        if self.keep_disk:
            return
        # A killed run's git may still be writing, so the folder goes by a new name.
        if self.home.exists():
            shutil.rmtree(self.home.rename(tempfile.mkdtemp(dir=self.folder)), ignore_errors=True)
        if self.old_database:
            self.home.mkdir(exist_ok=True)
            (self.home / "mirrorbot.db").write_bytes(self.old_database)
            self.old_database = None if is_digest else self.old_database

    def _finish(self, *arguments):
        errors = self._start(*arguments)
        assert self.process.returncode in (0, 3), errors

    def _distinct(self, slack):
        # A repeat follows its original directly, since posts go out in order.
        runs = groupby(slack.messages, lambda message: (message.thread, message.text))
        return [list(same)[-1] for _, same in runs]

    def _told(self, slack):
        """How often each commit was in a summary, by the range in its link."""
        summaries = [message.text for message in self._distinct(slack) if not message.thread]
        return Counter(self._commits_in("\n".join(summaries)))

    def _commits_in(self, text):
        for query in RANGE_TOLD.findall(text):
            if query not in self.ranges:
                ends = parse_qs(query.replace("&amp;", "&"))
                self.ranges[query] = self.history.commits(*ends["to"], "--not", *ends["from"])
            yield from self.ranges[query]

    def _check(self, commits):
        outcome, expected = self.outcome, Counter(short(*commits))
        files = [entries(self.folder / f"{name}.md") for name in ("daily", "weekly", "lead")]
        daily, weekly, _ = files
        outcome.commits, outcome.digests = len(commits), len(daily)
        for file in files:
            found = Counter(accounted("".join(file)))
            outcome.not_accounted_once += (found - expected).total() + (expected - found).total()
        outcome.words_per_week = [len(_prose(entry).split()) for entry in weekly]
        said = "".join(daily).count("Database outdated")
        outcome.unsaid_restores = abs(outcome.faults["old state repository"] - said)
        for slack in self.slacks:
            distinct, told = self._distinct(slack), self._told(slack)
            repeats = len(slack.messages) - len(distinct)
            doubled = told - Counter(commits) - self.forgotten[slack]
            outcome.unexplained_duplicates += (
                max(repeats - self.excused[slack], 0) + doubled.total()
            )
            outcome.missing_from_slack += len(commits - told.keys())
            outcome.complaints += slack.complaints
        # A summary whose thread was still due when the state was put back is told again, whole.
        threads = {message.thread for message in distinct}
        bare = [
            m for m in distinct if re.search(r"bring \d\d+ change", m.text) and m.ts not in threads
        ]
        outcome.missing_threads = sum(
            not self.ranges[RANGE_TOLD.search(m.text)[1]] <= self.forgotten[slack].keys()
            for m in bare
        )


def recent_history(history, folder, days):
    """The last days with two weeks before them, so that a wiped disk need not fetch ten years."""
    end = int(history.git("log", "-1", "--format=%ct", "main"))
    cut = history.git(
        "rev-list", "-1", "--first-parent", f"--min-age={end - (days + 14) * DAY}", "main"
    )
    recent = Repo.create(folder / "recent.git")
    (recent.path / "objects/info/alternates").write_text(f"{history.path}/objects\n")
    root = recent.git(
        *AS_A_PERSON, "commit-tree", f"{cut}^{{tree}}", "-m", "Earlier history"
    ).encode()
    options = ["--no-data", "--reference-excluded-parents", "--reencode=no", f"{cut}..main"]
    stream = subprocess.check_output(["git", "-C", history.path, "fast-export", *options])
    stream = re.sub(rb"(?m)^(from|merge) [0-9a-f]{40}$", rb"\1 " + root, stream)
    subprocess.run(["git", "-C", recent.path, "fast-import", "--quiet"], input=stream, check=True)
    recent.git("repack", "-adq")
    (recent.path / "objects/info/alternates").unlink()
    return recent


def _prose(entry):
    """What a reader takes in of the changes: no alerts, markers, commit ids or punctuation."""
    entry = re.sub(r"(?s)### Needs attention.*?(?=###|$)", "", entry)
    return re.sub(r"<!--.*-->|\(`[0-9a-f]{10}`[^)]*\)|(?<!\S)[^\w\s]+(?!\S)", "", entry)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="an empty folder to work in and keep")
    parser.add_argument("--days", type=int, default=56)
    parser.add_argument("--keep-disk", action="store_true", help="use one database throughout")
    options = parser.parse_args()
    bundle = need_path("MIRRORBOT_HISTORIES").absolute() / "jax.bundle"
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        run_git(folder, "clone", "-q", "--mirror", str(bundle), "jax.git")
        history = recent_history(Repo(folder / "jax.git"), folder, options.days)
        replay = Replay(history, folder, seed=1, keep_disk=options.keep_disk)
        outcome = replay.run(options.days)
    faults = ", ".join(f"{name} x{count}" for name, count in sorted(outcome.faults.items()))
    print(f"{options.days} days of JAX: {outcome.commits:,} commits in {outcome.digests} digests")
    print(faults)
    rows = [
        ("Commits not in the Markdown accounts exactly once", outcome.not_accounted_once, 0),
        ("Commits missing from Slack's digests", outcome.missing_from_slack, 0),
        ("Slack summaries without their thread", outcome.missing_threads, 0),
        ("Slack duplicates with no known cause", outcome.unexplained_duplicates, 0),
        ("Restores of the state not said exactly once", outcome.unsaid_restores, 0),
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
