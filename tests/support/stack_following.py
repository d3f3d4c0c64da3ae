"""Adds `patches`, `backport` and `sync --from` to the random world, judged by its lines."""

from collections import Counter

from mirrorbot.sync.context import Consent
from mirrorbot.sync.operations.backport import backport
from mirrorbot.sync.operations.patches import list_patches
from mirrorbot.sync.operations.resolve import lay_out_conflict
from mirrorbot.sync.run import sync_mirror
from tests.support.line_following import Bot
from tests.support.line_world import lines_at
from tests.support.repos import Repo


def changed(repo, commit, sign):
    patch = repo.git("show", "--format=", commit).splitlines()
    return {line[1:] for line in patch if line.startswith(f"{sign}line ")}


class StackBot(Bot):
    def __init__(self, host, world, method):
        super().__init__(host, world, method)
        self.backported, self.releases = set(), 0

    def more_steps(self):
        return {self.lists_patches: 3, self.backports: 6, self.starts_a_release: 3}

    def lists_patches(self):
        world, fork = self.world, self.world.fork.repo
        refs, upstreams = fork.refs(), lines_at(world.theirs, "HEAD")
        patches = list_patches(*self._arguments()).patches
        assert fork.refs() == refs
        listed = {line for patch in patches for line in changed(fork, patch.commit, "+")}
        assert self._only_the_forks() - upstreams <= listed, "a patch is not listed"
        for patch in (patch for patch in patches if patch.status == "taken"):
            assert changed(fork, patch.commit, "+") - world.removed <= upstreams, "not taken"
        return dict(Counter(patch.status for patch in patches))

    def backports(self):
        world, fork, tip = self.world, self.world.fork.repo, self.world.tip()
        recent = world.theirs.git("rev-list", "-5", "--min-parents=1", "HEAD").split()
        if not recent:
            return None
        commit, standing = world.random.choice(recent), world.fork.tip(world.proposal)
        result = backport(*self._arguments(), commit, limit=3)
        assert (world.tip(), world.fork.tip(world.proposal)) == (tip, standing)
        assert result.outcome != "failed", result.reason
        if result.outcome != "proposed" or result.conflicts or result.kept_paths:
            return result.reason
        before, after = lines_at(fork, tip), lines_at(fork, result.proposal_commit)
        copied = [each.commit for each in result.backported]
        added, removed = (
            {line for each in copied for line in changed(world.theirs, each, sign)} for sign in "+-"
        )
        assert changed(world.theirs, commit, "+") <= after, "the backport lacks a line"
        # Git's union merge brings the neighbours of a changed line along.
        added |= lines_at(world.theirs, commit, "NEWS")
        assert (after - before <= added, before - after <= removed) == (True, True)
        world.fork.push(fork, result.proposal_commit, world.branch)
        world.removed |= before - after
        self.backported |= after - before
        self.ancestry_tells_all = False  # A sync now merges past the copies, unlike plain git.
        assert backport(*self._arguments(), commit, limit=3).outcome == "up-to-date"
        return result.reason

    def starts_a_release(self):
        world, fork, tip = self.world, self.world.fork.repo, self.world.tip()
        self.releases += 1
        tag, branch = f"r{self.releases}", f"vendor/{self.releases}"
        target = world.upstream.tip(world.branch)
        world.upstream.repo.git("tag", tag, target)
        result = self._release_sync(branch, to=tag, old=world.branch)
        if result.outcome == "conflict":
            assert not world.fork.tip(branch), "an unfinished branch exists"
            folder = world.folder / f"resolve-{tag}"
            layout = lay_out_conflict(*self._release_arguments(branch), folder, from_proposal=True)
            world.person_resolves(Repo(folder), layout.commands)
            stops, result = result.conflicts, self._release_sync(branch)
        else:
            stops = result.conflicts
        assert world.tip() == tip
        assert (result.outcome == "synced") == bool(world.fork.tip(branch)), result.reason
        if result.outcome != "synced":
            return result.reason
        made, tagged = lines_at(fork, branch), lines_at(world.theirs, target)
        resolved = [path for c in stops if c.is_resolved for path in (c.path, *c.earlier_paths)]
        excused = set(self.excused)
        if paths := [*resolved, *result.kept_paths]:
            excused |= lines_at(fork, tip, *paths) | lines_at(world.theirs, target, *paths)
        assert self._only_the_forks() - excused <= made, "the new branch lacks a patch's line"
        assert tagged - world.removed - excused <= made, "the new branch lacks upstream's line"
        self.wipe_disk()
        assert self._release_sync(branch).outcome == "up-to-date"
        return result.reason

    def check_the_forks_lines(self):
        super().check_the_forks_lines()
        if self.backported:
            # A union merge doubles lines under plain git too.
            paths = ("--", ":!NEWS")
            lines = self.world.fork.repo.git("grep", "-h", "^line ", self.world.tip(), *paths)
            doubled = {line for line, count in Counter(lines.splitlines()).items() if count > 1}
            assert not doubled & self.backported, "a backported line is there twice"

    def _only_the_forks(self):
        """The branch's lines that its people wrote, and that no sync has brought from upstream."""
        lines = lines_at(self.world.fork.repo, self.world.tip())
        ours = {line for line in lines if line.startswith("line ours")}
        return ours - self.had_from_upstream

    def _release_arguments(self, branch, to=None):
        mirror, context = self._arguments()
        changes = {"branch": branch, "to": to, "method": "merge", "tags": ()}
        return type(mirror)(**mirror.model_dump(exclude_defaults=True) | changes), context

    def _release_sync(self, branch, to=None, old=None):
        mirror, context = self._release_arguments(branch, to)
        context.consent = Consent(carry_from=old)
        (result,) = sync_mirror(mirror, context)
        self.syncs += 1
        assert result.outcome != "failed", result.reason
        return result
