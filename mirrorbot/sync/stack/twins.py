"""Finds upstream's commits that may be a version of one of the fork's patches.

Ids, authors and titles only point at a commit. What a tree holds is decided in content.py.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.git.repository import Commit, Repository
from mirrorbot.sync.stack.content import builds_on, holds
from mirrorbot.sync.stack.lines import lines_by_commit, patch_ids

_CHERRY_PICKED = re.compile(r"\(cherry picked from commit ([0-9a-f]{40,64})\)")


@dataclass(frozen=True)
class Twin:
    commit: Commit
    matched_by: str


def picked_from(commit: Commit) -> list[str]:
    """The commits that `git cherry-pick -x` named in the message."""
    return _CHERRY_PICKED.findall(commit.message)


def twins_by_message(
    patches: Sequence[Commit], upstream: Sequence[Commit], origin_labels: Sequence[str] | None
) -> dict[str, Twin]:
    """Match patches to upstream's commits by what their messages say.

    `upstream` is newest first, and the oldest commit with a clue is the one that counts.
    """
    clues = {patch.sha: _clues(patch, origin_labels) for patch in patches}
    # Reading a message is slow, and one that shares a clue has the same id, number or author.
    words = {re.split(r"\W", text)[0] for each in clues.values() for _, text in each}
    identities = {patch.identity for patch in patches}
    known: dict[tuple[str, str], Commit] = {}
    for commit in upstream if patches else ():
        said = {commit.sha, *re.findall(r"\w+", commit.message)}
        if commit.identity in identities or not words.isdisjoint(said):
            known |= dict.fromkeys(_clues(commit, origin_labels), commit)
    return {
        sha: Twin(known[clue], clue[0])
        for sha, own_clues in clues.items()
        if (clue := next((each for each in own_clues if each in known), None))
    }


def twins_by_patch_id(
    cache: Repository,
    patches: Sequence[Commit],
    upstream: Sequence[Commit],
    paths: Mapping[str, set[str]],
) -> dict[str, Twin]:
    # Equal patches touch equal paths, so few of upstream's diffs need to be read.
    shapes = defaultdict(list)
    for patch in patches:
        shapes[frozenset(paths[patch.sha])].append(patch.sha)
    rivals = [c for c in upstream if len(c.parents) < 2 and frozenset(paths[c.sha]) in shapes]
    if not rivals:
        return {}
    ours = {sha for rival in rivals for sha in shapes[frozenset(paths[rival.sha])]}
    ids = patch_ids(cache, [*(rival.sha for rival in rivals), *sorted(ours)])
    newest = {ids[rival.sha]: rival for rival in reversed(rivals) if rival.sha in ids}
    return {sha: Twin(newest[ids[sha]], "patch-id") for sha in ours if ids.get(sha) in newest}


def uncopied(
    cache: Repository,
    parts: Sequence[Commit],
    commits: Sequence[Commit],
    origin_labels: Sequence[str] | None,
) -> list[Commit]:
    """The parts of one change for which none of `commits` stands, adapted or squashed.

    The parts may share their id and title, so a commit that names none goes by its files.
    """
    ids = {i for part in parts for i in identify(part.message, origin_labels).origin_ids}
    twins = {twin.commit.sha for twin in twins_by_message(parts, commits, origin_labels).values()}
    related = [c for c in commits if c.sha in twins or any(i in c.message for i in ids)]
    paths, left = cache.paths_by_commit([*parts, *related]), list(parts)
    for copy in related:
        files = paths[copy.sha]
        originals = [part for part in parts if part.sha in picked_from(copy)] or [
            part for part in parts if part.identity == copy.identity and paths[part.sha] & files
        ]
        others = files.difference(*(paths[part.sha] for part in originals))
        left = [part for part in left if part not in originals and not paths[part.sha] & others]
    return left


def backports(
    cache: Repository, patches: Sequence[Commit], twins: Mapping[str, Twin], tree: str
) -> set[str]:
    """The patches that only copy one of upstream's commits, on which `tree` still builds."""
    return {p.sha for p in patches if p.sha in twins and _is_backport(cache, p, twins[p.sha], tree)}


def _is_backport(cache: Repository, patch: Commit, twin: Twin, tree: str) -> bool:
    original = twin.commit
    came_first = (
        original.sha in (patch.sha, *picked_from(patch))
        or twin.matched_by == "origin-id"
        or (original.identity == patch.identity and original.time < patch.time)
    )
    if not came_first:
        return False
    if holds(cache, original.tree, patch):
        return builds_on(cache, tree, patch)
    lines = lines_by_commit(cache, [patch, original])
    return lines[patch.sha].is_part_of(lines[original.sha]) and builds_on(cache, tree, original)


def _clues(commit: Commit, origin_labels: Sequence[str] | None) -> list[tuple[str, str]]:
    identity = identify(commit.message, origin_labels)
    # Titles are part of the clue: different work can share an id, and forks number their
    # own pull requests.
    clues = [("origin-id", f"{origin_id} {identity.title}") for origin_id in identity.origin_ids]
    if identity.pull_request:
        clues.append(("pull-request", f"{identity.pull_request} {identity.title}"))
    clues += [("pull-request", sha) for sha in identity.source_commits]
    clues += [("cherry-pick", sha) for sha in picked_from(commit)]
    clues.append(("cherry-pick", commit.identity))
    return [*clues, ("pull-request", commit.sha), ("cherry-pick", commit.sha)]
