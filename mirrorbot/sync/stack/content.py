"""Whether a tree holds a commit's change, whatever any message says.

Git's merge decides where it can: a tree holds a change if applying the change alters nothing.
Git also stops when only a neighbouring line differs, so conflicted files are read hunk by hunk:

    before   patched   the tree
    x = 1    x = 2     x = 2      held, although a line was added next to it
                       y = 0
    x = 1    x = 2     x = 3      edited
    x = 1    x = 2     x = 1      missing
"""

from collections import Counter
from difflib import get_close_matches
from enum import Enum, auto

from mirrorbot.git.repository import Commit, Repository, TreeEntry
from mirrorbot.git.trees import read_blobs, with_parents
from mirrorbot.merging.merge import Merge
from mirrorbot.merging.merger import Merger
from mirrorbot.sync.stack.lines import EditSpan, hunks

_LINES_COMPARED = 50


class Fate(Enum):
    HELD = auto()
    EDITED = auto()
    MISSING = auto()


def holds(cache: Repository, tree: str, commit: Commit) -> bool:
    """Whether the tree has all of the commit's change."""
    return fates(cache, tree, Merger(cache).cherry_pick(commit, tree)) <= {Fate.HELD}


def builds_on(cache: Repository, tree: str, commit: Commit) -> bool:
    """Whether the tree has all of the change, or later edits of it."""
    return Fate.MISSING not in fates(cache, tree, Merger(cache).cherry_pick(commit, tree))


def lacks(cache: Repository, tree: str, commit: Commit) -> bool:
    """Whether the tree has none of the commit's change, and no later edit of it."""
    undone = Merger(cache).cherry_pick(inverse(cache, commit), tree)
    return not applies_in_part(cache, tree, undone) and all(
        _file_fates(cache, versions.fork, versions.base, versions.upstream) <= {Fate.MISSING}
        for versions in undone.versions.values()
    )


def fates(cache: Repository, tree: str, picked: Merge) -> set[Fate]:
    """What became of a change in `tree`, given its cherry-pick onto that tree without resolvers."""
    if applies_in_part(cache, tree, picked):
        return {Fate.MISSING}
    is_upstreams = picked.sides and picked.sides.picked == "upstream"
    return {
        fate
        for each in picked.versions.values()
        for sides in [(each.upstream, each.fork) if is_upstreams else (each.fork, each.upstream)]
        for fate in _file_fates(cache, each.base, *sides)
    }


def applies_in_part(cache: Repository, tree: str, picked: Merge) -> bool:
    """Whether a cherry-pick changed any file outside its conflicts."""
    if picked.tree == tree or not picked.conflicts:
        return picked.tree != tree
    aside = {name for versions in picked.versions.values() for name in versions.moved_aside}
    return not cache.changes(tree, picked.tree).keys() <= {*picked.conflicts, *aside}


def inverse(cache: Repository, commit: Commit) -> Commit:
    """A throw-away commit that reverts this one."""
    before = cache.commit(commit.parents[0]).tree if commit.parents else cache.empty_tree()
    return cache.commit(with_parents(cache, before, [commit.sha]))


def without(cache: Repository, tree: str, commit: Commit) -> str:
    """The tree with the commit reverted, or as it is if that conflicts."""
    undone = Merger(cache).cherry_pick(inverse(cache, commit), tree)
    return tree if undone.conflicts else undone.tree


def _file_fates(
    cache: Repository, before: TreeEntry | None, patched: TreeEntry | None, found: TreeEntry | None
) -> set[Fate]:
    if not (patched and found) or {patched.mode[:2], found.mode[:2]} != {"10"}:
        # A file that the commit deletes is still there, or one that it adds is not.
        return {Fate.MISSING if bool(found) == bool(before) != bool(patched) else Fate.EDITED}
    if before and before.mode[:2] != "10":
        return {Fate.EDITED}
    old_blob = before.object_id if before else cache.write_object("blob", b"")
    blobs = [old_blob, patched.object_id, found.object_id]
    contents = read_blobs(cache, blobs)
    old, new, now = (_lines(contents[blob]) for blob in blobs)
    edits, later = hunks(cache, *blobs[:2]), hunks(cache, *blobs[1:])
    if not edits or not later:  # A binary file, or a clash of names or modes.
        return {Fate.EDITED}
    result = {_hunk_fate(edit, later, old, new, now) for edit in edits}
    if not before and Fate.MISSING in result and any(hunk.new for hunk in later):
        result = {Fate.EDITED}  # The file that the commit added is there, with other lines.
    if patched.mode != found.mode and (not before or before.mode != patched.mode):
        result.add(Fate.MISSING)
    if result == {Fate.HELD} and not _made_the_same_edits(cache, blobs, edits, (old, new, now)):
        return {Fate.EDITED}
    return result


def _hunk_fate(
    edit: EditSpan, later: list[EditSpan], old: list[bytes], new: list[bytes], now: list[bytes]
) -> Fate:
    near = [h for h in later if h.old.start <= edit.new.stop and edit.new.start <= h.old.stop]
    lost = [new[at] for hunk in near for at in hunk.old if at in edit.new]
    came = [now[at] for hunk in near for at in hunk.new]
    removed = {old[at] for at in edit.old if old[at].strip()} - {new[at] for at in edit.new}
    if not removed.isdisjoint(came):
        return Fate.MISSING
    if not lost:
        # Where lines were only deleted, new ones may be the deleted ones in another form.
        return Fate.HELD if edit.new or not came else Fate.EDITED
    replaced = came and (edit.old or _resemble(lost, came))
    return Fate.EDITED if replaced else Fate.MISSING


def _made_the_same_edits(
    cache: Repository, blobs: list[str], edits: list[EditSpan], texts: tuple[list[bytes], ...]
) -> bool:
    """Check against the old version too, since a diff may pair a line with its look-alike."""
    old, new, now = texts
    theirs = hunks(cache, blobs[0], blobs[2])

    def count(lines: list[bytes], spans: list[range]) -> Counter[bytes]:
        return Counter(lines[at] for span in spans for at in span if lines[at].strip())

    added = count(new, [h.new for h in edits]) <= count(now, [h.new for h in theirs])
    return added and count(old, [h.old for h in edits]) <= count(old, [h.old for h in theirs])


def _resemble(lost: list[bytes], came: list[bytes]) -> bool:
    others = [line.strip() for line in came[:_LINES_COMPARED]]
    return any(
        get_close_matches(line.strip(), others, n=1)
        for line in lost[:_LINES_COMPARED]
        if line.strip()
    )


def _lines(content: bytes) -> list[bytes]:
    return content.split(b"\n")
