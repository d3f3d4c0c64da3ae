"""Runs the bot in a random world: no line may go missing untold, and the fork must keep up."""

import os
import shutil
from random import Random

from mirrorbot.cli.options import new_context
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.operations.resolve import lay_out_conflict
from mirrorbot.sync.run import sync_mirror
from tests.support.line_world import KEPT, LineWorld, lines_at
from tests.support.repos import Repo
from tests.support.scene import kept_commits

METHODS = ("auto", "merge", "squash", "rebase", "replay", "hardreset", "none")


def follow_lines(host, folder, seed, steps, make_bot=None):
    """Returns the number of syncs. What happened is printed, for a seed that fails."""
    random = Random(seed)
    world = LineWorld(host, folder, random)
    bot = (make_bot or Bot)(host, world, METHODS[seed % len(METHODS)])
    print(f"seed {seed}: {bot.settings}")
    weights = {
        world.upstream_edits: 12,
        world.upstream_renames: 1,
        world.upstream_quietly_reverts: 4,
        world.upstream_takes_a_patch: 4,
        world.upstream_tags_like_the_branch: 0.5,
        world.fork_edits: 7,
        world.fork_amends: 3,
        world.fork_picks_from_upstream: 2,
        bot.sync: 8,
        bot.sync_and_follow_advice: 12,
        bot.checks_end: 6 * bot.has_checks,
        bot.wipe_disk: 2,
        **bot.more_steps(),
    }
    for step in random.choices(list(weights), list(weights.values()), k=steps):
        print(step.__name__, step() or "")
        bot.check_the_forks_lines()
    bot.check_progress()
    return bot.syncs


class Bot:
    def __init__(self, host, world, method):
        random = world.random
        self.world, self.syncs = world, 0
        self.settings = {
            "method": method,
            "branch": world.branch,
            "upstream_branch": world.branch,
            "keep": [KEPT] if random.random() < 0.3 else [],
            "resolutions": random.choice(["off", "propose", "land-sure"]),
            "tags": ["*"],
        }
        self.has_checks = host.has_forge and random.random() < 0.8
        if self.has_checks:
            strict = method not in ("replay", "hardreset") and random.random() < 0.5
            world.fork.protect(world.branch, checks=["build"], strict=strict, force_pushes=True)
        self.excused = set()
        """Lines whose loss was reported, or that a later commit removed."""
        self.had_from_upstream = lines_at(world.upstream.repo, world.tip())
        self.ancestry_tells_all = method in ("auto", "none", "merge")

    def more_steps(self):
        return {}

    def wipe_disk(self):
        shutil.rmtree(os.environ["MIRRORBOT_HOME"], ignore_errors=True)

    def checks_end(self, state=None):
        if self.has_checks and (head := self.world.fork.tip(self.world.proposal)):
            state = state or self.world.random.choice(["success"] * 3 + ["failure"])
            self.world.fork.set_status(head, "build", state)
            return state
        return None

    def sync(self):
        self._sync()

    def sync_and_follow_advice(self):
        world, result = self.world, self._sync()
        is_merged = self.settings["method"] != "replay"
        if result.outcome == "conflict":
            folder = world.folder / f"resolve-{self.syncs}"
            layout = lay_out_conflict(*self._arguments(), folder, from_proposal=True)
            world.person_resolves(Repo(folder), layout.commands)
        elif is_merged and result.cause in (
            "needs-merge",
            "resolutions-need-review",
            "persons-proposal",
        ):
            tip, way = world.tip(), world.person_lands()
            self.ancestry_tells_all &= way != "--squash"
            if world.tip() != tip:
                self._note_arrival(result.upstream_commit)
            return way
        elif result.cause == "would-lose-work":
            self.settings["method"] = "merge"
        return None

    def check_the_forks_lines(self):
        world = self.world
        missing = world.added - world.removed - lines_at(world.fork.repo, world.tip())
        assert not missing - self.excused, "the fork lost a line of its own, and nobody was told"

    def check_progress(self):
        """Once people stop and checks pass, three runs end in step or with a true reason."""
        world, method = self.world, self.settings["method"]
        for _ in range(3):
            self.checks_end("success")
            result = self._sync()
        has_persons_work = (
            world.fork.repo.commits(
                "--committer=author@",
                f"refs/heads/{world.proposal}",
                f"^{world.tip()}",
                f"^{result.upstream_commit}",
            )
            if result.proposal_commit and result.cause
            else set()
        )
        match result.cause:
            case None:
                assert result.outcome in ("synced", "up-to-date")
                assert result.upstream_commit == world.upstream.tip(world.branch)
                self._check_upstreams_lines(result.upstream_commit)
            case "needs-merge":
                assert method in ("auto", "none") or has_persons_work
                assert result.upstream_commit == world.upstream.tip(world.branch)
            case "conflict":
                if self.ancestry_tells_all and not has_persons_work and not self.settings["keep"]:
                    assert not world.plain_merge(world.tip(), result.upstream_commit)
            case "resolutions-need-review":
                assert all(conflict.is_resolved for conflict in result.conflicts)
            case "would-lose-work":
                assert method == "replay" or has_persons_work
            case "persons-proposal" | "out-of-date":
                assert has_persons_work
            case _:
                raise AssertionError(f"the fork is stuck: {result.reason}")

    def _arguments(self):
        world = self.world
        mirror = Mirror(fork=world.fork.name, upstream=world.upstream.name, **self.settings)
        return mirror, new_context(Config())

    def _sync(self):
        world, self.syncs = self.world, self.syncs + 1
        tip, head = world.tip(), world.fork.tip(world.proposal)
        had = world.fork.repo.commits(tip)
        (result,) = sync_mirror(*self._arguments())
        print(f"  {result.outcome} ({result.cause}): {result.reason}")
        assert result.outcome != "failed"
        assert had <= kept_commits(world.fork.repo), "a commit became unreachable"
        assert (result.before, result.after) == (tip, world.tip())
        self._note_reports(result, tip)
        if result.landed:
            self._note_arrival(result.merged_after[0])
        for merged in result.merged_after[:1]:
            self._check_upstreams_lines(merged)
        if world.fork.tip(world.proposal) != head:
            self._check_merge(result)
        return result

    def _note_reports(self, result, tip):
        fork, upstream = self.world.fork.repo, self.world.upstream.repo
        for commit in {result.upstream_commit, *result.merged_after}:
            if result.kept_paths:
                self.excused |= lines_at(upstream, commit, *result.kept_paths)
            for conflict in (each for each in result.conflicts if each.is_resolved):
                paths = (conflict.path, *conflict.earlier_paths)
                sides = lines_at(fork, tip, *paths) | lines_at(upstream, commit, *paths)
                self.excused |= sides - lines_at(fork, result.proposal_commit)
        if self.settings["method"] == "hardreset":
            for dropped in result.dropped:
                patch = fork.git("show", "-m", "--format=", dropped.commit).splitlines()
                self.excused |= {line[1:] for line in patch if line.startswith("+")}

    def _note_arrival(self, upstream_commit):
        """What upstream removes goes, if the fork had got that line from upstream."""
        now = lines_at(self.world.upstream.repo, upstream_commit)
        self.excused |= self.had_from_upstream - now
        self.had_from_upstream = now

    def _check_upstreams_lines(self, commit):
        world = self.world
        missing = lines_at(world.upstream.repo, commit) - lines_at(world.fork.repo, world.tip())
        assert not missing - world.removed - self.excused, "upstream's line was skipped untold"

    def _check_merge(self, result):
        world, head = self.world, result.proposal_commit
        tree, *parents = world.fork.repo.git("log", "-1", "--format=%T %P", head).split()
        is_plain = self.ancestry_tells_all and not self.settings["keep"] and not result.conflicts
        if is_plain and len(parents) == 2:
            assert tree == world.plain_merge(*parents), "the merge differs from plain git's"
