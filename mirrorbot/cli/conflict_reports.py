"""Prints conflicts and their resolutions for people."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from mirrorbot.cli.output import plain
from mirrorbot.results import CommitTitle, Conflict, PatchAccount, Resolution, TakenPatch, Trust
from mirrorbot.wording import counted, listed

_COMMITS_PER_SIDE = 5
_LINES_PER_LIST = 50
_LINES_PER_DIFF = (40, 20, 10, 0)


def conflict_report(
    conflicts: Sequence[Conflict], suggested: Mapping[str, str] | None = None, *, full: bool = False
) -> Iterator[str]:
    """Yield lines on each file left for a person, however many, then on each resolution."""
    left = [conflict for conflict in conflicts if not conflict.is_resolved]
    done = [(c.path, c.resolution) for c in conflicts if c.resolution and c.is_resolved]
    done.sort(key=lambda each: each[1].trust is Trust.SURE)

    def left_lines(most: int | None) -> list[str]:
        return [line for each in left for line in _left_lines(each, suggested or {}, most)]

    def done_lines(most: int | None) -> list[str]:
        return [line for path, resolution in done for line in _done_lines(path, resolution, most)]

    has_commits = any(each.upstream_commits or each.fork_commits for each in left)
    sections = (
        (
            "Conflicts",
            "lists every commit" if has_commits else "shows every diff",
            left_lines,
            range(_COMMITS_PER_SIDE, -1, -1),
        ),
        ("Resolved", "shows every diff", done_lines, _LINES_PER_DIFF),
    )
    for heading, more, lines_with, sizes in sections:
        whole = lines_with(None)
        fitting = (lines for lines in map(lines_with, sizes) if len(lines) <= _LINES_PER_LIST)
        if lines := whole if full else next(fitting, lines_with(0)):
            yield f"{heading}:" if lines == whole else f"{heading} (`--full` {more}):"
            yield from lines


def summary_of(conflicts: Sequence[Conflict]) -> str:
    if not conflicts:
        return "It merges cleanly."
    counts = Counter(
        c.resolution.trust if c.resolution and c.is_resolved else None for c in conflicts
    )
    words = {
        None: "left for a person",
        Trust.REVIEW: "resolved for review",
        Trust.SURE: "resolved for sure",
    }
    parts = [f"{counts[trust]:,} {said}" for trust, said in words.items() if counts[trust]]
    return f"It conflicts in {counted(len(conflicts), 'file')}: {listed(parts)}."


def named(commit: CommitTitle | TakenPatch | PatchAccount) -> str:
    return f"{commit.commit[:10]} {plain(commit.title)[:100]}"


def _left_lines(
    conflict: Conflict, suggested: Mapping[str, str], most: int | None
) -> Iterator[str]:
    renamed = f", also named {', '.join(conflict.earlier_paths)}" if conflict.earlier_paths else ""
    yield "  " + plain(f"{conflict.path} ({conflict.kind}{renamed})")
    yield from (f"    {_verbatim(line)}" for line in conflict.note.splitlines())
    if suggestion := conflict.resolution:
        where = f", in {suggested[conflict.path]}" if conflict.path in suggested else ""
        what = where if suggestion.blob else ": delete it"
        yield "    " + plain(f"suggestion by {_rule(suggestion)}{what}")
        if most is None or (most == _COMMITS_PER_SIDE and not where):
            yield from _diff_lines(suggestion, None)
    for side, commits in (("upstream", conflict.upstream_commits), ("fork", conflict.fork_commits)):
        lines = [f"    {side:8} {named(commit)}" for commit in commits[:most]]
        if lines and len(commits) > len(lines):
            lines[-1] += f" (and {len(commits) - len(lines):,} more)"
        yield from lines


def _done_lines(path: str, resolution: Resolution, most: int | None) -> Iterator[str]:
    yield "  " + plain(f"{path} ({resolution.trust}: {_rule(resolution)})")
    yield from _diff_lines(resolution, most)


def _rule(resolution: Resolution) -> str:
    source = resolution.learned_from
    return f"{resolution.rule}, learned from {source[:10]}" if source else resolution.rule


def _diff_lines(resolution: Resolution, most: int | None) -> list[str]:
    lines = resolution.diff.split("\n") if resolution.diff else []
    shown = [f"      {_verbatim(line)}" for line in lines[:most]]
    return [*shown, "      …"] if shown and len(shown) < len(lines) else shown


def _verbatim(line: str) -> str:
    """Make a line safe to print, and keep its indentation."""
    return " ".join(map(plain, line.expandtabs(4).split(" "))).rstrip()
