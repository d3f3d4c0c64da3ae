"""Which of the fork's patches upstream has taken."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from mirrorbot.changelog.messages.identity import identify
from mirrorbot.git.repository import Commit, Repository
from mirrorbot.merging.merger import Merger
from mirrorbot.results import TakenPatch
from mirrorbot.sync.build.divergence import Divergence

_CHERRY_PICKED = re.compile(r"\(cherry picked from commit ([0-9a-f]{40,64})\)")


def taken_patches(
    divergence: Divergence,
    origin_labels: Sequence[str] | None,
    rolled_back: Callable[[], Collection[str]],
) -> tuple[TakenPatch, ...]:
    """A patch that upstream took and then rolled back is still the fork's to carry."""
    patches = [commit for commit in divergence.own if len(commit.parents) < 2]
    if not patches:
        return ()
    by_patch_id = _same_patches(divergence, patches)
    upstream_clues: dict[tuple[str, str], str] = {}
    for commit in divergence.new:
        upstream_clues |= dict.fromkeys(_clues(commit, origin_labels), commit.sha)
    taken = []
    for patch in patches:
        matches = [(by_patch_id.get(patch.sha), "patch-id")]
        matches += [(upstream_clues.get(clue), clue[0]) for clue in _clues(patch, origin_labels)]
        upstream, matched_by = next((match for match in matches if match[0]), (None, ""))
        if upstream:
            taken.append(TakenPatch(patch.sha, patch.title, upstream, matched_by))
    undone = rolled_back() if taken else ()
    return tuple(patch for patch in taken if patch.upstream_commit not in undone)


def _clues(commit: Commit, origin_labels: Sequence[str] | None) -> list[tuple[str, str]]:
    """Two commits that share a clue are the same change."""
    identity = identify(commit.message, origin_labels)
    # Titles are part of the clue: different work can share an id, and forks number their
    # own pull requests.
    clues = [("origin-id", f"{origin_id} {identity.title}") for origin_id in identity.origin_ids]
    if identity.pull_request:
        clues.append(("pull-request", f"{identity.pull_request} {identity.title}"))
    clues += [("pull-request", sha) for sha in identity.source_commits]
    clues += [("cherry-pick", sha) for sha in _CHERRY_PICKED.findall(commit.message)]
    clues.append(("cherry-pick", commit.identity))
    return [*clues, ("pull-request", commit.sha), ("cherry-pick", commit.sha)]


def _same_patches(divergence: Divergence, patches: Sequence[Commit]) -> dict[str, str]:
    # Equal patches touch equal paths, so few of upstream's diffs need to be read.
    shapes = {frozenset(divergence.paths[patch.sha]) for patch in patches}
    rivals = [
        commit.sha
        for commit in divergence.new
        if len(commit.parents) < 2 and frozenset(divergence.paths[commit.sha]) in shapes
    ]
    if not rivals:
        return {}
    cache = divergence.cache
    ids = patch_ids(cache, [*rivals, *(patch.sha for patch in patches)])
    upstream: defaultdict[str, list[str]] = defaultdict(list)
    for sha in reversed(rivals):
        if sha in ids:
            upstream[ids[sha]].append(sha)
    pairs = {}
    for patch in patches:
        same = upstream[ids.get(patch.sha, "")]
        if twin := next((sha for sha in reversed(same) if _holds(cache, sha, patch)), None):
            # It stands for one patch only: the fork may have reverted it and made it again.
            same.remove(twin)
            pairs[patch.sha] = twin
    return pairs


def _holds(cache: Repository, commit: str, patch: Commit) -> bool:
    """Patch ids ignore line numbers, so they match the same edit of a look-alike passage too."""
    tree = cache.commit(commit).tree
    picked = Merger(cache).cherry_pick(patch, tree)
    return picked.tree == tree or bool(picked.conflicts)


def patch_ids(cache: Repository, commits: Sequence[str]) -> dict[str, str]:
    lines = "".join(f"{sha}\n" for sha in commits).encode()
    diffs = cache.output("diff-tree", "--stdin", "-p", "--root", "--full-index", stdin=lines)
    # --verbatim, since in some languages whitespace is meaning.
    words = cache.text("patch-id", "--verbatim", stdin=diffs).split()
    return dict(zip(words[1::2], words[::2], strict=True))
