"""What Go's module rules settle when both sides changed one requirement."""

import re

from mirrorbot.merging.hunks import Lines
from mirrorbot.merging.manifests.keyed import Clash, merge_by_key, refuse

_REQUIREMENT = re.compile(rb"(\s*(?:require\s+)?\S+\s+)(v\d\S*)((?:\s*//.*)?\s*)")
_VERSION = re.compile(rb"v(\d{1,20})\.(\d{1,20})\.(\d{1,20})(?:-([^+/]*))?")


def version_rank(version: bytes) -> tuple[object, ...]:
    """Semantic versioning's order, in which a pre-release comes before its release."""
    if not (found := _VERSION.match(version)):
        return ()
    *numbers, pre_release = found.groups(b"")
    parts = [(not p.isdigit(), len(p) * p.isdigit(), p) for p in pre_release.split(b".")]
    return *map(int, numbers), not pre_release, parts


def combine_sums(was: Lines | None, ours: Lines | None, theirs: Lines | None) -> Lines:
    """One module's checksums. Of two that each replaced the base's, only the higher is needed."""
    base, fork, upstream = (
        {line.split()[1]: line for line in lines or ()} for lines in (was, ours, theirs)
    )
    merged = merge_by_key(base, fork, upstream, refuse, _sum_rank)
    for is_go_mod in (False, True):
        old, *new = (
            {version for version in versions if version.endswith(b"/go.mod") == is_go_mod}
            for versions in (base, fork.keys() - base.keys(), upstream.keys() - base.keys())
        )
        if old - fork.keys() - upstream.keys() and all(len(each) == 1 for each in new):
            lower, higher = sorted((each.pop() for each in new), key=_sum_rank)
            # A lowered version is a pin, and both sides' checksums may be wanted.
            if lower != higher and _sum_rank(lower) > max(map(_sum_rank, old)):
                del merged[lower]
    return tuple(merged.values())


def _sum_rank(version: bytes) -> tuple[object, ...]:
    return version_rank(version), version


def combine_requirements(was: Lines | None, ours: Lines | None, theirs: Lines | None) -> Lines:
    """Go builds with the higher of two required versions. A lowered one is a pin, so it clashes."""
    old, *new = (_parts(lines) for lines in (was, ours, theirs))
    changed = [parts for parts in new if parts]
    if not old or any(version_rank(parts[1]) < version_rank(old[1]) for parts in changed):
        raise Clash
    # One side no longer needs it, which says nothing of the other side's dependencies.
    if len(changed) == 1 and b"// indirect" not in changed[0][2]:
        raise Clash
    comments = {parts[2] for parts in changed}
    if len(comments) > 1:
        comments.discard(old[2])
    if len(comments) > 1:
        raise Clash
    name, version, _ = max(changed, key=lambda parts: version_rank(parts[1]))
    return (name + version + comments.pop(),)


def _parts(lines: Lines | None) -> tuple[bytes, ...] | None:
    if lines is None:
        return None
    if len(lines) > 1 or not (found := _REQUIREMENT.fullmatch(lines[0])):
        raise Clash
    return found.groups()
