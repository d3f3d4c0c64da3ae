"""Says what a replay made of each patch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mirrorbot.git.committing import Committer
from mirrorbot.git.repository import Commit, Repository, displayable
from mirrorbot.results import PatchAccount
from mirrorbot.sync.stack.lines import lines_by_commit
from mirrorbot.sync.stack.picking import Stack

_RANGE_DIFF_LINES = 200


def accounts(
    stack: Stack, patches: Sequence[Commit], taken: Collection[str]
) -> tuple[PatchAccount, ...]:
    """One for each patch, unless it only repeats an earlier one."""
    cache, picks = stack.merger.cache, stack.picks
    left = {sha for sha, picked in picks.items() if picked.conflicts}
    copies = {
        # A patch that was resolved to nothing is compared with an empty commit.
        sha: stack.copies.get(sha) or Committer(cache).copy(sha, stack.tree, stack.head)
        for sha in picks.keys() - left
    }
    found = {each.commit: each for each in accounts_of_copies(cache, patches, copies, taken)}
    for sha, picked in picks.items():
        paths = tuple(map(displayable, sorted(picked.conflicts or picked.stops)))
        if sha in left:
            found[sha] = PatchAccount(sha, cache.commit(sha).title, "left", conflicts=paths)
        elif paths:
            diff = found[sha].range_diff or _range_diff(cache, sha, copies[sha])
            found[sha] = replace(found[sha], status="adjusted", range_diff=diff, conflicts=paths)
    return tuple(found[patch.sha] for patch in patches if patch.sha in found)


def accounts_of_copies(
    cache: Repository,
    patches: Sequence[Commit],
    copies: Mapping[str, str],
    taken: Collection[str],
    skipped: Collection[str] = (),
) -> tuple[PatchAccount, ...]:
    """A copy is unchanged if it adds and removes the same lines, whatever stands around them."""
    copied = [patch for patch in patches if patch.sha in copies]
    lines = lines_by_commit(cache, [*copied, *map(cache.commit, copies.values())])

    def account(sha: str, title: str) -> PatchAccount:
        if sha not in copies:
            return PatchAccount(sha, title, "taken" if sha in taken else "skipped")
        if lines[sha] == lines[copies[sha]]:
            return PatchAccount(sha, title, "unchanged")
        return PatchAccount(sha, title, "adjusted", _range_diff(cache, sha, copies[sha]))

    known = {*copies, *taken, *skipped}
    return tuple(account(patch.sha, patch.title) for patch in patches if patch.sha in known)


def _range_diff(cache: Repository, original: str, copy: str) -> str:
    # The factor makes git pair the two commits, however much they differ.
    options = ("--no-color", "--no-notes", "--creation-factor=999")
    said = cache.output("range-diff", *options, f"{original}^!", f"{copy}^!")
    lines = said.decode(errors="replace").rstrip("\n").split("\n")
    cut = [f"    ({more} more lines)"] if (more := len(lines) - _RANGE_DIFF_LINES) > 0 else []
    return "\n".join([*lines[:_RANGE_DIFF_LINES], *cut])
