"""Merges an earlier commit again, to see what conflicted and how that was settled."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from mirrorbot.git.repository import Repository, TreeEntry
from mirrorbot.git.trees import entries_at, read_blobs
from mirrorbot.merging.conflict_markers import count_markers
from mirrorbot.merging.hunks import Chunk, Hunk, Lines, hunks_in
from mirrorbot.merging.memory.sources import Source
from mirrorbot.merging.merge import Merge, Versions
from mirrorbot.merging.merger import Merger
from mirrorbot.merging.texts import Text, read_texts


def hunk_key(hunk: Hunk) -> str:
    """Like `git rerere`, it ignores the base and which side is which."""
    return _digest(sorted((b"".join(hunk.fork), b"".join(hunk.upstream))))


def file_key(path: str, versions: Versions) -> str:
    """Identify a conflict that has no hunks, as in a binary or a deleted file."""
    blobs = sorted(entry.object_id if entry else "" for entry in (versions.fork, versions.upstream))
    return _digest([ascii(path).encode(), *map(str.encode, blobs)])


def deletion_key(path: str) -> str:
    """Identify any conflict over this file's deletion, whatever the other side did to it."""
    return _digest([ascii(path).encode()])


def stand_in(hunk: Hunk) -> bytes:
    return b"\0%s\n" % hunk_key(hunk).encode()


def outline(chunks: Iterable[Chunk]) -> Lines:
    """The merged lines, with one line standing in for each hunk."""
    return tuple(line for c in chunks for line in ([stand_in(c)] if isinstance(c, Hunk) else c))


def _digest(parts: Iterable[bytes]) -> str:
    return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()[:32]


@dataclass(frozen=True)
class Answer:
    """What became of a conflicted file."""

    commit: str
    entry: TreeEntry | None
    content: bytes
    by_person: bool


@dataclass
class Precedent:
    cache: Repository
    source: Source

    @cached_property
    def merged(self) -> Merge:
        cache, commit = self.cache, self.cache.commit(self.source.commit)
        if self.source.original:
            onto = cache.commit(commit.parents[0]).tree
            return Merger(cache).cherry_pick(cache.commit(self.source.original), onto)
        return Merger(cache).merge(*commit.parents)

    @cached_property
    def texts(self) -> dict[str, Text]:
        return read_texts(self.cache, self.merged, self.merged.conflicts)

    @cached_property
    def edits_other_files(self) -> bool:
        changed = self.cache.changes(self.merged.tree, self.source.commit)
        return not changed.keys() <= self.merged.conflicts.keys()

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        """The keys of each conflicted file. `git merge -s ours` settles nothing, and has none."""
        if not self.merged.conflicts:
            return {}
        commit = self.cache.commit(self.source.commit)
        is_one_side = any(self.cache.commit(p).tree == commit.tree for p in commit.parents)
        if is_one_side and self.edits_other_files:
            return {}
        return {path: self._keys_of(path) for path in self.merged.versions}

    def _keys_of(self, path: str) -> list[str]:
        if path in self.texts:
            return [hunk_key(hunk) for hunk in hunks_in(self.texts[path].chunks)]
        keys = [file_key(path, self.merged.versions[path])]
        if self.merged.conflicts.get(path) == "modify/delete":
            keys.append(deletion_key(path))
        return keys

    def answer(self, path: str) -> Answer | None:
        """What became of a conflicted file.

        None if markers were left in. On a proposal, a later push may correct the merge.
        """
        source = self.source
        answer = self._answer_in(source.commit, path, by_person=source.by_person)
        if source.last_word != source.commit and (
            source.proposed or not (answer and source.by_person)
        ):
            later = self._answer_in(source.last_word, path, by_person=True)
            if not (later and answer and later.entry == answer.entry):
                return later
        return answer

    def _answer_in(self, commit: str, path: str, *, by_person: bool) -> Answer | None:
        entry = entries_at(self.cache, commit, [path]).get(path)
        if not entry or entry.mode == "160000":
            return Answer(commit, entry, b"", by_person)
        content = read_blobs(self.cache, [entry.object_id])[entry.object_id]
        sides = (self.texts[path].fork, self.texts[path].upstream) if path in self.texts else ()
        if count_markers(content) > max(map(count_markers, sides), default=0):
            return None
        return Answer(commit, entry, content, by_person)
