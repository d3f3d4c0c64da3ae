"""Adds `patches`, `backport`, `sync --from` and `releases` to the random world."""

from collections import Counter
from dataclasses import replace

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
        self.reported = set()
        """Lines that a release has reported as left out, which the next one does not repeat."""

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
        world, tip = self.world, self.world.tip()
        tag = self._tag()
        branch = f"vendor/{tag}"
        (result,) = self._release_sync(branch, to=tag, old=world.branch)
        stops = result.conflicts
        if result.outcome == "conflict":
            self._person_finishes(branch)
            (result,) = self._release_sync(branch)
        assert world.tip() == tip
        assert (result.outcome == "synced") == bool(world.fork.tip(branch)), result.reason
        if result.outcome != "synced":
            return result.reason
        self._check_release(replace(result, conflicts=stops), tip, self._only_the_forks())
        self.wipe_disk()
        assert [each.outcome for each in self._release_sync(branch)] == ["up-to-date"]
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

    def _tag(self):
        self.releases += 1
        upstream = self.world.upstream
        upstream.repo.git("tag", f"r{self.releases}", upstream.tip(self.world.branch))
        return f"r{self.releases}"

    def _person_finishes(self, branch):
        world = self.world
        assert not world.fork.tip(branch), "an unfinished branch exists"
        folder = world.folder / f"resolve-{self.syncs}-{branch.replace('/', '-')}"
        layout = lay_out_conflict(*self._release_arguments(branch), folder, from_proposal=True)
        world.person_resolves(Repo(folder), layout.commands)

    def _check_release(self, result, old_tip, patch_lines):
        """The new branch has the patches' lines and the tag's, but for what was reported."""
        world, fork, target = self.world, self.world.fork.repo, result.upstream_commit
        assert target == world.upstream.repo.git("rev-parse", result.branch.removeprefix("vendor/"))
        made, tagged = lines_at(fork, result.branch), lines_at(world.theirs, target)
        resolved = [
            p for c in result.conflicts if c.is_resolved for p in (c.path, *c.earlier_paths)
        ]
        if paths := [*resolved, *result.kept_paths]:
            self.reported |= lines_at(fork, old_tip, *paths) | lines_at(
                world.theirs, target, *paths
            )
        excused = self.excused | self.reported
        assert patch_lines - excused <= made, "the new branch lacks a patch's line"
        assert tagged - world.removed - excused <= made, "the new branch lacks upstream's line"

    def _release_arguments(self, branch, **changes):
        mirror, context = self._arguments()
        changes |= {"branch": branch, "method": "merge", "tags": ()}
        return type(mirror)(**mirror.model_dump(exclude_defaults=True) | changes), context

    def _release_sync(self, branch, old=None, **changes):
        mirror, context = self._release_arguments(branch, **changes)
        context.consent = Consent(carry_from=old)
        results = sync_mirror(mirror, context)
        self.syncs += 1
        for result in results:
            print(f"  {result.branch}: {result.outcome} ({result.cause}): {result.reason}")
            assert result.outcome != "failed", result.reason
        return results


class ReleaseBot(StackBot):
    """Has `releases` make a branch for each tag, while people patch and delete those branches."""

    FIRST = "vendor/r1"

    def __init__(self, host, world, method):
        super().__init__(host, world, method)
        world.fork_edits()
        self.starts_a_release()
        self.branches, self.deleted, self.stops = [self.FIRST], set(), {}
        self.is_under_way, self.unfinished = False, []

    def more_steps(self):
        return {
            self.upstream_tags_a_release: 8,
            self.fork_patches_a_release: 8,
            self.fork_deletes_a_release: 2,
            self.makes_releases: 8,
        }

    def upstream_tags_a_release(self):
        self.branches.append(f"vendor/{self._tag()}")

    def fork_patches_a_release(self):
        for _ in range(3):  # Enough for many a stack to conflict.
            self.world.fork_edits(self._existing()[-1])

    def fork_deletes_a_release(self):
        if later := self._existing()[1:]:
            self.deleted.add(branch := self.world.random.choice(later))
            self.world.fork.repo.git("update-ref", "-d", f"refs/heads/{branch}")

    def makes_releases(self):
        fork = self.world.fork
        before = {branch: fork.tip(branch) for branch in self._existing()}
        releases = {"tags": "r*[0-9]", "branch": "vendor/{tag}"}
        results = self._release_sync(self.FIRST, releases=releases)
        assert before.items() <= {b: fork.tip(b) for b in self._existing()}.items()
        assert self.deleted.isdisjoint(self._existing()), "a deleted branch came back"
        for result in results[1:]:
            assert (result.outcome == "synced") == bool(fork.tip(result.branch)), result.reason
            stops = self.stops[result.branch] = self.stops.get(result.branch, ()) + result.conflicts
            if result.outcome == "synced":
                old = self._existing()[self._existing().index(result.branch) - 1]
                ours = {line for line in lines_at(fork.repo, old) if line.startswith("line ours")}
                taken = lines_at(self.world.upstream.repo, old.removeprefix("vendor/"))
                self._check_release(replace(result, conflicts=stops), old, ours - taken)
            elif result.outcome == "conflict":
                self._person_finishes(result.branch)
            elif result.cause == "checks-expected":
                fork.set_status(result.proposal_commit, "build", "success")
        self.is_under_way = any(r.cause in ("conflict", "checks-expected") for r in results)
        self.unfinished = [result for result in results[1:] if result.outcome != "synced"]

    def check_progress(self):
        """Once conflicts are resolved and checks pass, each tag has a branch or a reason."""
        super().check_progress()
        for _ in range(2 * len(self.branches) + 1):
            self.makes_releases()
            if not self.is_under_way:
                break
        missing = [b for b in self.branches if b not in (*self._existing(), *self.deleted)]
        assert [result.branch for result in self.unfinished] == missing
        if self.unfinished:
            assert self.unfinished[0].cause in ("resolutions-need-review", "would-lose-work")

    def _existing(self):
        return [branch for branch in self.branches if self.world.fork.tip(branch)]
