"""Runs the bot in a random world, and holds each thing it does against the world's ledger."""

import os
import shutil
from contextlib import contextmanager
from random import Random
from unittest.mock import patch

from mirrorbot.cli.options import new_context
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.context import Consent
from mirrorbot.sync.operations.resolve import lay_out_conflict
from mirrorbot.sync.operations.undo import undo_last_sync
from mirrorbot.sync.run import sync_mirror
from tests.support.facts import CONFLICT, KEPT, MARKED
from tests.support.repos import Repo
from tests.support.scene import PROPOSAL, kept_commits
from tests.support.world import Proposal, World, assert_same

METHODS = ("auto", "none", "merge", "squash", "rebase", "replay", "hardreset")
_ROUNDS_TO_CONVERGE = 14


def interleave(host, folder, seed, steps):
    """What happened is printed, so pytest shows it for a seed that fails."""
    random = Random(seed)
    world = World(host, folder, random)
    bot = Bot(host, world, METHODS[seed % len(METHODS)])
    print(f"seed {seed}: {bot.method}, keep={world.keeps}")
    weights = {
        world.upstream_edits: 14,
        world.upstream_renames: 2,
        world.upstream_merges: 2,
        world.upstream_rolls_back: 4,
        world.upstream_takes_a_patch: 2,
        world.upstream_rewrites: 1.5,
        world.person_commits: 10,
        world.person_fixes_the_proposal: 4,
        world.person_lands: 6,
        world.person_closes: 2,
        bot.sync: 12,
        bot.sync_and_follow_advice: 10,
        bot.undo: 2,
        bot.wipe_disk: 3,
        bot.change_method: 4,
    }
    for step in random.choices(list(weights), list(weights.values()), k=steps):
        print(step.__name__, step() or "")
    bot.converge()


class Bot:
    def __init__(self, host, world, method):
        self.host, self.world, self.method = host, world, method
        self.redo = self.accept_rewrite = False
        self.undone = None

    def wipe_disk(self):
        shutil.rmtree(os.environ["MIRRORBOT_HOME"], ignore_errors=True)

    def change_method(self):
        self.method = self.world.random.choice(METHODS)
        return self.method

    def converge(self):
        for _ in range(_ROUNDS_TO_CONVERGE):
            if self.sync_and_follow_advice() == "up-to-date":
                return
        raise AssertionError("following the bot's advice leads nowhere")

    def sync(self):
        return self._sync().outcome

    def sync_and_follow_advice(self):
        world, result = self.world, self._sync()
        if result.outcome == "conflict":
            self._resolve(result.upstream_commit)
        elif result.outcome == "proposed":
            style = world.person_lands()
            assert style, "the proposal cannot be merged"
            print(f"  person_lands {style}")
        elif result.outcome in ("held", "skipped"):
            self._follow(result.reason)
        return result.outcome

    def undo(self):
        world = self.world
        tip = world.fork.tip()
        with self._losing_nothing():
            result = undo_last_sync(*self._arguments(), None)
        print(f"  {result.outcome}: {result.reason}")
        assert (result.outcome == "synced") == (world.fork.tip() != tip)
        if result.outcome == "synced":
            taken, own_commits = world.past[world.fork.tip()]
            assert own_commits == world.own_commits, "undo took away a person's commit"
            self.undone, world.taken = world.taken - taken, taken
            world.note_undoing(tip)

    def _arguments(self):
        world = self.world
        mirror = Mirror(
            fork=world.fork.name,
            upstream=world.upstream.name,
            method=self.method,
            resolutions="off",
            keep=[f"/{KEPT}"] if world.keeps else [],
        )
        context = new_context(Config())
        context.consent = Consent(self.redo, self.accept_rewrite)
        return mirror, context

    def _run(self):
        # The ledger judges one landing at a time; line_following.py judges whole runs.
        with patch("mirrorbot.sync.branch._MOST_ROUNDS", 0):
            (result,) = sync_mirror(*self._arguments())
        print(f"  {self.method} {result.outcome}: {result.reason} {list(result.actions)}")
        assert result.outcome not in ("failed", "waiting")
        return result

    def _sync(self):
        world, fork = self.world, self.world.fork
        tip, head, ours, pulls = fork.tip(), fork.tip(PROPOSAL), world.fork_facts(), fork.pulls()
        with self._losing_nothing():
            result = self._run()
        if fork.tip(PROPOSAL) != head:
            assert not (world.pending and world.pending.edits), "a person's push was overwritten"
            world.proposal = Proposal(result.upstream_commit)
        if world.pending and result.outcome != "up-to-date":
            world.pending.mergeable = result.outcome == "proposed"
        if len(fork.pulls()) > len(pulls) and not self.redo:
            assert result.upstream_commit != world.closed_for, "a closed proposal came back"
        assert (result.outcome == "synced") == (fork.tip() != tip)
        if result.outcome == "synced":
            self._check_landing(result, tip, ours)
        else:
            self._check_verdict(result, ours)
        if self.redo and result.actions:
            self.undone = world.closed_for = None
        self.redo = False
        self.accept_rewrite &= result.outcome != "up-to-date" and not result.actions
        if result.actions and not (result.outcome == "synced" and self._has_more(result)):
            self._check_second_run(result)
        return result

    def _has_more(self, result):
        """A standing proposal lands as it is, and the next run takes what it left."""
        return result.upstream_commit != self.world.head

    def _check_landing(self, result, tip, ours):
        world, upstream = self.world, result.upstream_commit
        edits = world.pending.edits if world.pending and world.pending.upstream == upstream else {}
        facts, expected, open_keys = world.fork_facts(), world.expected(ours, upstream, edits), ()
        assert MARKED not in facts, "conflict markers landed"
        assert self.method != "none"
        assert self.redo or not (self.undone and self.undone <= set(world.lines[upstream]))
        left = world.fork.repo.commits(tip, "^main")
        if self.method == "hardreset":
            expected = world.facts[upstream] | ({KEPT: ours[KEPT]} if world.keeps else {})
            remade = world.fork.repo.commits("--grep=^Keep the fork's own version", tip)
            assert left - remade == {each.commit for each in result.dropped}
        elif self.method == "replay":
            open_keys = world.retracted  # They go or stay by the way in which they had come.
        else:
            assert not left, "the branch was rewritten"
        assert not left or world.fork.repo.refs().get(result.backup_ref) == tip, "no backup"
        assert_same(facts, expected, "the sync", apart_from=open_keys)
        world.note_landing(upstream, replacing=bool(left))

    def _check_verdict(self, result, ours):
        world = self.world
        if result.outcome == "up-to-date":
            assert_same(ours, world.expected(ours, world.head), "up-to-date")
            assert not world.open_pull() or world.pending.edits, "a pull request is left over"
        if result.outcome == "conflict" and self.method != "replay" and not self._persons_work():
            expected = world.expected(ours, result.upstream_commit)
            assert CONFLICT in expected.values(), "a settled conflict came back"

    def _persons_work(self):
        return self.world.pending and self.world.pending.edits

    def _check_second_run(self, first):
        writes, refs = self.host.writes(), self.world.fork.repo.refs()
        second = self._run()
        assert (self.host.writes(), self.world.fork.repo.refs()) == (writes, refs), "it wrote again"
        assert second.outcome == ("up-to-date" if first.outcome == "synced" else first.outcome)

    @contextmanager
    def _losing_nothing(self):
        fork = self.world.fork
        by_people = ("--committer=author@example", "--committer=GitHub")
        had = fork.repo.commits("main") | fork.repo.commits(*by_people, "--branches")
        yield
        assert had <= kept_commits(fork.repo), "a commit became unreachable"
        assert sum(pull.state == "open" for pull in fork.pulls()) <= 1

    def _resolve(self, upstream):
        world = self.world
        folder = world.folder / world.word("resolve")
        layout = lay_out_conflict(*self._arguments(), folder, from_proposal=True)
        assert layout, "resolve finds no conflict"
        expected, first = world.expected(world.fork_facts(), upstream), not self._persons_work()
        keys = world.person_resolves(Repo(folder), layout.commands, upstream)
        print(f"  person_resolves {sorted(keys)}")
        if first and self.method != "replay":
            assert keys == {key for key, value in expected.items() if value == CONFLICT}

    def _follow(self, reason):
        if "--redo" in reason:
            self.redo = True
        elif "--accept-rewrite" in reason:
            self.accept_rewrite = True
        elif "conflict markers" in reason:
            self.world.person_removes_markers()
        elif "delete" in reason:
            self.world.person_deletes_the_proposal()
        else:
            assert "use the merge method" in reason, "the reason gives no way out"
            self.method = "merge"
