"""A conflicted text file while rules settle its hunks one by one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mirrorbot.merging.hunks import Chunk, Hunk, Lines, hunks_in
from mirrorbot.results import Trust


@dataclass(frozen=True)
class Ruling:
    """The rule that settled a hunk or a file, and how far it can be trusted."""

    rule: str
    trust: Trust
    learned_from: str | None = None


@dataclass(frozen=True)
class HunkInContext:
    """A hunk, with the merged lines that lead up to it and follow it."""

    before: Lines
    hunk: Hunk
    after: Lines


HunkRule = Callable[[HunkInContext], tuple[Lines, Ruling] | None]


@dataclass(frozen=True)
class PartlyResolved:
    chunks: tuple[Chunk, ...]
    rulings: tuple[Ruling, ...] = ()

    @property
    def is_done(self) -> bool:
        return not hunks_in(self.chunks)

    @property
    def content(self) -> bytes:
        """The file, once it `is_done`."""
        return b"".join(line for c in self.chunks if not isinstance(c, Hunk) for line in c)

    def conflicts_left(self) -> dict[int, HunkInContext]:
        """Each hunk by its position among the chunks."""

        def lines_at(at: int) -> Lines:
            chunk = self.chunks[at] if 0 <= at < len(self.chunks) else ()
            return () if isinstance(chunk, Hunk) else chunk

        return {
            at: HunkInContext(lines_at(at - 1), chunk, lines_at(at + 1))
            for at, chunk in enumerate(self.chunks)
            if isinstance(chunk, Hunk)
        }

    def applying(self, rule: HunkRule) -> "PartlyResolved":
        chunks, rulings = list(self.chunks), list(self.rulings)
        for at, conflict in self.conflicts_left().items():
            settled = rule(conflict)
            if settled and not _runs_together(settled[0] + conflict.after[:1]):
                chunks[at] = settled[0]
                rulings.append(settled[1])
        return PartlyResolved(tuple(chunks), tuple(rulings))

    def rewritten(self, chunks: Iterable[Chunk], ruling: Ruling) -> "PartlyResolved":
        return PartlyResolved(tuple(chunks), (*self.rulings, ruling))


def _runs_together(lines: Lines) -> bool:
    """Whether a file's last line, which has no ending, would be joined to another."""
    return not all(line.endswith(b"\n") for line in lines[:-1])
