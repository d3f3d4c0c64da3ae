"""Puts patches onto a commit one by one, and notes what becomes of each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from mirrorbot.git.committing import Committer
from mirrorbot.git.repository import Commit, Repository
from mirrorbot.git.trees import read_blobs
from mirrorbot.merging.merge import Merge, Owner, Versions
from mirrorbot.merging.merger import Merger
from mirrorbot.results import Conflict, Resolution, Trust
from mirrorbot.sync.stack.content import Fate, fates, holds
from mirrorbot.sync.stack.lines import lines_between, lines_by_commit


@dataclass
class Stack:
    """Commits being copied onto `base`.

    After a conflict it goes on as if the commit's own side had been chosen, to find the later
    conflicts too. Only what it built before the first one is of use then.
    """

    merger: Merger
    committer: Committer
    base: str
    owner: Owner = "fork"
    """Whose commits are copied."""
    head: str = field(init=False)
    stopped_at: str | None = None
    """The head when the first conflict was left for a person."""
    left: list[str] = field(default_factory=list)
    """The commits that are still to go on top of that."""
    conflicts: dict[str, str] = field(default_factory=dict)
    stops: dict[str, Conflict] = field(default_factory=dict)
    picks: dict[str, Merge] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.head = self.base

    @property
    def tree(self) -> str:
        return self.merger.cache.commit(self.head).tree

    def pick(self, commit: Commit, trailer: str = "", *, stand_in: Commit | None = None) -> bool:
        """Copy a commit onto the head, with the changes of `stand_in` if one is given.

        Returns False if the head holds those changes already.
        """
        cache, tree, changes = self.merger.cache, self.tree, stand_in or commit
        picked = Merger(cache).cherry_pick(changes, tree, owner=self.owner)
        if fates(cache, tree, picked) <= {Fate.HELD} and not is_empty(cache, commit):
            return False
        if picked.conflicts and self.merger.resolver:
            picked = self.merger.cherry_pick(changes, tree, owner=self.owner)
        self._add(commit, picked, trailer)
        return True

    def _add(self, commit: Commit, picked: Merge, trailer: str) -> None:
        cache = self.merger.cache
        if picked.conflicts:
            self.stopped_at = self.stopped_at or self.head
        if self.stopped_at:
            self.left.append(commit.sha)
        self.picks[commit.sha] = picked
        self.conflicts = {**picked.conflicts, **self.conflicts}
        for path, stop in picked.stops.items():
            self.stops[path] = max(stop, self.stops.get(path, stop), key=_doubt)
        tree = _favouring(cache, picked, self.owner)
        if tree != self.tree or is_empty(cache, commit):
            committer = Committer(cache) if self.stopped_at else self.committer
            self.head = self.copies[commit.sha] = committer.copy(
                commit.sha, tree, self.head, trailer
            )


def restack(stack: Stack, patches: Sequence[Commit], upstreams: Collection[str]) -> set[str]:
    """Add the fork's patches, and return those that were left out because the base has them.

    `upstreams` are known to be in the base. One is added all the same if it edits lines of an
    earlier patch that was added, since that edit is not in the base.
    """
    cache = stack.merger.cache
    base_tree, taken = stack.tree, set()
    paths = cache.paths_by_commit([patch for patch in patches if patch.sha in upstreams])
    for patch in patches:
        tree = stack.tree
        if patch.sha in upstreams:
            ours = lines_between(cache, base_tree, tree, paths[patch.sha]).touched
            if not ours or ours.isdisjoint(lines_by_commit(cache, [patch])[patch.sha].touched):
                taken.add(patch.sha)
                continue
        # One that only the head holds repeats an earlier patch.
        if not stack.pick(patch) and holds(cache, base_tree, patch):
            taken.add(patch.sha)
    return taken


def is_empty(cache: Repository, commit: Commit) -> bool:
    return bool(commit.parents) and cache.commit(commit.parents[0]).tree == commit.tree


def _doubt(stop: Conflict) -> int:
    """Of several stops in one file, the least certain is the one to report."""
    return list(Trust).index(stop.resolution.trust) if stop.resolution else len(Trust)


def _favouring(cache: Repository, picked: Merge, owner: Owner) -> str:
    """The tree, with the picked commit's side of each conflict."""
    blobs = {path: _side_of(cache, picked.versions[path], owner) for path in picked.conflicts}
    choices = {path: Resolution(owner, Trust.REVIEW, blob) for path, blob in blobs.items()}
    return picked.settled(cache, choices).tree if choices else picked.tree


def _side_of(cache: Repository, versions: Versions, owner: Owner) -> str | None:
    picked, other = versions.fork, versions.upstream
    if owner == "upstream":
        picked, other = other, picked
    if not other and versions.base:
        return None  # It stays deleted, so that later patches to it stop as well.
    entries = [other, versions.base, picked]
    if not (picked and other) or any(entry and entry.mode[:2] != "10" for entry in entries):
        return picked.object_id if picked else None
    contents = read_blobs(cache, [entry.object_id for entry in entries if entry])
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("other", "base", "picked")]
        for file, entry in zip(files, entries, strict=True):
            file.write_bytes(contents[entry.object_id] if entry else b"")
        merged = cache.attempt("merge-file", "--stdout", "--theirs", *map(str, files))
    return picked.object_id if merged.status else cache.write_object("blob", merged.output)
