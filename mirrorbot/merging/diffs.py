"""Shows each resolution as a short diff."""

from dataclasses import replace

from mirrorbot.git.repository import Repository, TreeEntry
from mirrorbot.git.trees import entries_at
from mirrorbot.merging.conflict_markers import with_owners
from mirrorbot.merging.merge import Merge
from mirrorbot.results import Resolution
from mirrorbot.wording import clip, counted

_MOST_LINES = 40
_LONGEST_LINE = 200


def with_diffs(cache: Repository, stopped: Merge, resolved: Merge) -> Merge:
    """Give each resolution its diff, from the file as git left it in `stopped`."""
    resolutions = {path: c.resolution for path, c in resolved.stops.items() if c.resolution}
    left = entries_at(cache, stopped.tree, resolutions)
    shown = {
        path: replace(
            resolved.stops[path],
            resolution=replace(each, diff=_shortened(_diff(cache, stopped, path, left, each))),
        )
        for path, each in resolutions.items()
    }
    return replace(resolved, stops={**resolved.stops, **shown})


def _diff(
    cache: Repository, stopped: Merge, path: str, left: dict[str, TreeEntry], resolution: Resolution
) -> str:
    versions = stopped.versions[path]
    base, fork, upstream, marked = (
        entry.object_id if entry else None
        for entry in (versions.base, versions.fork, versions.upstream, left.get(path))
    )
    if any(e and e.mode == "160000" for e in (versions.base, versions.fork, versions.upstream)):
        return f"The submodule is at {resolution.blob}." if resolution.blob else ""
    if marked not in (fork, upstream) and resolution.blob:
        assert stopped.sides
        diff = _between(cache, marked, resolution.blob)
        return with_owners(diff.encode(), stopped.sides.incoming).decode()
    # With no markers to start from, what matters is the change that is lost.
    if resolution.blob == fork:
        return f"Upstream's change, which is skipped:\n{_between(cache, base, upstream)}"
    if resolution.blob == upstream:
        return f"The fork's change, which is dropped:\n{_between(cache, base, fork)}"
    return _between(cache, fork, resolution.blob)


def _between(cache: Repository, old: str | None, new: str | None) -> str:
    blobs = (blob or cache.write_object("blob", b"") for blob in (old, new))
    options = ("--no-color", "--no-ext-diff", "--no-textconv", "--unified=2", "--histogram")
    diff = cache.output("diff", *options, *blobs).decode(errors="replace")
    start = diff.find("\n@@ ")
    return diff[start + 1 :] if start >= 0 else "(not text)" if diff else ""


def _shortened(diff: str) -> str:
    lines = [clip(line.rstrip("\r"), _LONGEST_LINE) for line in diff.rstrip("\n").split("\n")]
    if len(lines) > _MOST_LINES + 1:
        lines[_MOST_LINES:] = [f"… and {counted(len(lines) - _MOST_LINES, 'more line')}"]
    return "\n".join(lines)
