"""Settles a conflict as it was settled before."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mirrorbot.git.repository import Repository, TreeEntry
from mirrorbot.merging.hunks import Chunk, Lines, hunks_in, split_lines, three_way
from mirrorbot.merging.memory.alignment import edits_outside_hunks, settled_hunks
from mirrorbot.merging.memory.index import indexed_keys
from mirrorbot.merging.memory.precedents import (
    Answer,
    Precedent,
    deletion_key,
    file_key,
    hunk_key,
    outline,
    stand_in,
)
from mirrorbot.merging.memory.sources import ForkHistory, find_sources
from mirrorbot.merging.merge import Versions
from mirrorbot.merging.partly_resolved import HunkInContext, PartlyResolved, Ruling
from mirrorbot.results import Trust

_PRECEDENTS_PER_CONFLICT = 4


@dataclass(frozen=True)
class _Case:
    """An earlier file with the same conflict."""

    precedent: Precedent
    path: str
    answer: Answer
    ruling: Ruling

    @property
    def chunks(self) -> tuple[Chunk, ...]:
        return self.precedent.texts[self.path].chunks

    @cached_property
    def settled(self) -> dict[str, list[tuple[HunkInContext, Lines]]]:
        """What each hunk became, by its key."""
        found = defaultdict(list)
        for conflict, lines in settled_hunks(self.chunks, self.answer.content):
            found[hunk_key(conflict.hunk)].append((conflict, lines))
        return found

    @cached_property
    def has_other_edits(self) -> bool:
        return edits_outside_hunks(self.chunks, self.answer.content)


@dataclass
class Memory:
    cache: Repository
    read_history: Callable[[], ForkHistory]
    """Called at the first conflict, so a clean merge costs nothing."""
    index: Path

    def __post_init__(self) -> None:
        self._read_cases: dict[tuple[str, str, str], _Case | None] = {}

    def whole_file(self, path: str, versions: Versions) -> tuple[TreeEntry | None, Ruling] | None:
        """What became of the same two versions of a file that has no hunks."""
        cases = self._cases(path, file_key(path, versions))
        if not cases:
            return None
        case = cases[0]
        # The deleted file's change may have been moved to another file, which is not repeated.
        moved = not case.answer.entry and case.precedent.edits_other_files
        disputed = _disputed([(each.answer.entry, each.ruling) for each in cases])
        return case.answer.entry, _doubted(case.ruling, moved or disputed)

    def brought_back(self, path: str) -> bool:
        """Whether a person lately kept this file in a conflict over its deletion."""
        cases = self._cases(path, deletion_key(path))
        return any(case.answer.entry and case.ruling.trust is Trust.SURE for case in cases)

    def recall(self, path: str, partial: PartlyResolved) -> PartlyResolved:
        """Settle the hunks that were settled before."""

        def rule(conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
            lessons = list(self._lessons(path, conflict))
            if not lessons:
                return None
            lines, ruling = min(lessons, key=lambda lesson: lesson[1].trust is not Trust.SURE)
            return lines, _doubted(ruling, _disputed(lessons))

        by_hunk = (self._cases(path, hunk_key(hunk)) for hunk in hunks_in(partial.chunks))
        # Hunks that came up together share their cases, which are tried once.
        for cases in {tuple(map(id, cases)): cases for cases in by_hunk}.values():
            repeated = [(c, case.ruling) for case in cases if (c := self._repeat(case, partial))]
            if repeated and repeated[0][1] is cases[0].ruling:
                chunks, ruling = repeated[0]
                partial = partial.rewritten(chunks, _doubted(ruling, _disputed(repeated)))
        return partial.applying(rule)

    def _repeat(self, case: _Case, partial: PartlyResolved) -> list[Chunk] | None:
        """Make all of the earlier file's edits again, if all of its hunks have come back."""
        waiting = {stand_in(hunk): hunk for hunk in hunks_in(partial.chunks)}
        settled = [stand_in(hunk) for hunk in hunks_in(case.chunks)]
        if len(waiting) < len(set(hunks_in(partial.chunks))):
            return None  # Two hunks differ only in their base, and would be confused.
        if not waiting.keys() >= set(settled):
            return None
        answer = split_lines(case.answer.content)
        merged = three_way(self.cache, outline(case.chunks), outline(partial.chunks), answer)
        if hunks_in(merged):
            return None
        chunks: list[Chunk] = []
        run: list[bytes] = []
        for line in outline(merged):
            if line in waiting:
                chunks += [tuple(run), waiting[line]]
                run = []
            else:
                run.append(line)
        return [*chunks, tuple(run)]

    def _lessons(self, path: str, conflict: HunkInContext) -> Iterator[tuple[Lines, Ruling]]:
        """What the same hunk became each time. Elsewhere in a file it may mean something else."""
        key = hunk_key(conflict.hunk)
        for case in self._cases(path, key):
            for old, lines in case.settled.get(key, ()):
                beside = (
                    old.before[-1:] == conflict.before[-1:] or old.after[:1] == conflict.after[:1]
                )
                yield lines, _doubted(case.ruling, case.has_other_edits or not beside)

    def _cases(self, path: str, key: str) -> list[_Case]:
        """The sure ones first, and of those the newest."""
        found = sorted(self._precedents.get(key, ()), key=lambda each: each[1] != path)
        cases = [
            case
            for precedent, old_path in found[:_PRECEDENTS_PER_CONFLICT]
            # The index is only a hint.
            if key in precedent.keys.get(old_path, ())
            if (case := self._case(precedent, old_path, path))
        ]
        return sorted(cases, key=lambda case: case.ruling.trust is not Trust.SURE)

    def _case(self, precedent: Precedent, old_path: str, path: str) -> _Case | None:
        name = (precedent.source.name, old_path, path)
        if name not in self._read_cases:
            answer = precedent.answer(old_path)
            self._read_cases[name] = (
                _Case(precedent, old_path, answer, self._ruling(precedent, old_path, answer, path))
                if answer and (answer.entry or old_path not in precedent.texts)
                else None
            )
        return self._read_cases[name]

    def _ruling(self, precedent: Precedent, old_path: str, answer: Answer, path: str) -> Ruling:
        source = precedent.source
        is_sure = answer.by_person and old_path == path
        is_sure = is_sure and (source.landed or (source.backed_up and self._held(path, answer)))
        return Ruling("remembered", Trust.SURE if is_sure else Trust.REVIEW, answer.commit)

    def _held(self, path: str, answer: Answer) -> bool:
        """Whether a synced branch ever had this very file, as after a squash or a replay."""
        return any(self.cache.ever_held(tip, path, answer.content) for tip in self._history.synced)

    @cached_property
    def _history(self) -> ForkHistory:
        return self.read_history()

    @cached_property
    def _precedents(self) -> dict[str, list[tuple[Precedent, str]]]:
        """The commits and paths at which each conflict came up, newest first."""
        found = defaultdict(list)
        for source in find_sources(self.cache, self._history):
            precedent = Precedent(self.cache, source)
            for path, keys in indexed_keys(self.index, precedent).items():
                for key in set(keys):
                    found[key].append((precedent, path))
        return found


def _disputed(outcomes: Sequence[tuple[object, Ruling]]) -> bool:
    """Whether people settled it in different ways that each landed."""
    sure = [outcome for outcome, ruling in outcomes if ruling.trust is Trust.SURE]
    return any(outcome != sure[0] for outcome in sure)


def _doubted(ruling: Ruling, in_doubt: bool) -> Ruling:
    return replace(ruling, trust=Trust.REVIEW) if in_doubt else ruling
