"""The built-in resolver: which rules get to see a conflicted file, and in what order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mirrorbot.git.repository import Repository
from mirrorbot.git.trees import PathFilter, entries_at
from mirrorbot.home import Home
from mirrorbot.merging.manifests.formats import format_of
from mirrorbot.merging.memory.index import index_folder
from mirrorbot.merging.memory.recall import Memory
from mirrorbot.merging.memory.sources import ForkHistory
from mirrorbot.merging.merge import Merge
from mirrorbot.merging.partly_resolved import HunkRule, PartlyResolved, Ruling
from mirrorbot.merging.rules import line_rules
from mirrorbot.merging.rules.interplay import Interplay
from mirrorbot.merging.rules.taken_patches import TakenPatches
from mirrorbot.merging.rules.version_bumps import version_bump
from mirrorbot.merging.rules.word_edits import word_merge
from mirrorbot.merging.syntax import breaks_syntax, language_of
from mirrorbot.merging.texts import Text, read_texts
from mirrorbot.results import Resolution, Trust

_WHOLE_FILE_KINDS = ("content", "binary", "add/add", "modify/delete")


@dataclass(frozen=True)
class BuiltInRules:
    cache: Repository
    memory: Memory
    fork_tip: str
    upstream_tip: str
    """With `fork_tip`, the history behind the tree that a commit is picked onto."""
    skipped: PathFilter | None = None
    """The paths that a user's own rule decides."""

    def __call__(self, merged: Merge) -> Merge:
        paths = [path for path in merged.conflicts if not (self.skipped and self.skipped(path))]
        texts = read_texts(self.cache, merged, paths)
        taken = self._taken_patches(merged, paths)
        resolutions, notes = {}, {}
        for path in paths:
            if text := texts.get(path):
                partial = self._settle_hunks(path, text, taken.rule_for(path, text))
                if partial.is_done and (fault := _fault(path, text, partial.content)):
                    notes[path] = f"The rules' result was discarded, since {fault}."
                elif partial.is_done:
                    blob = self.cache.write_object("blob", partial.content)
                    resolutions[path] = _resolution(partial.rulings, blob)
            elif resolution := self._whole_file(merged, path, taken):
                resolutions[path] = resolution
        return merged.settled(self.cache, resolutions).noting(notes)

    def _settle_hunks(self, path: str, text: Text, taken: HunkRule) -> PartlyResolved:
        """Give each hunk to the first rule that accepts it."""
        file_format, interplay = format_of(path), Interplay(text)
        # A person's decision comes before any rule, even while it has yet to land.
        partial = known = self.memory.recall(path, PartlyResolved(text.chunks)).applying(taken)
        if not file_format.document:
            partial = partial.applying(file_format.merge_entries)
        if not file_format.is_lock:
            partial = partial.applying(version_bump)
        if not partial.is_done and not known.rulings:
            partial = file_format.merge_document(self.cache, text) or partial
        for rule in line_rules():
            partial = partial.applying(interplay.doubting(rule, always=file_format.is_lock))
        return partial.applying(word_merge)

    def _taken_patches(self, merged: Merge, paths: Sequence[str]) -> TakenPatches:
        assert merged.sides
        fork, upstream, picked = merged.sides.fork, merged.sides.upstream, merged.sides.picked
        return TakenPatches(
            self.cache,
            paths,
            self.fork_tip if picked == "upstream" else fork,
            self.upstream_tip if picked == "fork" else upstream,
        )

    def _whole_file(self, merged: Merge, path: str, taken: TakenPatches) -> Resolution | None:
        versions, kind = merged.versions[path], merged.conflicts[path]
        if kind == "rename/delete" and versions.upstream and not versions.fork:
            # Git knows a rename only by likeness, so this may be a new file that upstream needs.
            return Resolution("stays-deleted", Trust.SUGGESTION, None)
        if kind not in _WHOLE_FILE_KINDS or versions.moved_aside:
            return None
        if remembered := self.memory.whole_file(path, versions):
            entry, ruling = remembered
            if not entry or entry.mode == versions.mode:
                return _resolution((ruling,), entry.object_id if entry else None)
        if kind != "modify/delete":
            return None
        if versions.fork:
            if taken.upstream_had(path, versions.fork.object_id):
                return Resolution("upstream-took-it", Trust.SURE, None)
            return Resolution("upstream-deleted", Trust.SUGGESTION, None)
        if not self._had(merged, path):
            return None
        trust = Trust.REVIEW if self.memory.brought_back(path) else Trust.SURE
        return Resolution("stays-deleted", trust, None)

    def _had(self, merged: Merge, path: str) -> bool:
        """Whether the fork ever had the file. A backport may change one that has yet to arrive."""
        assert merged.sides
        if merged.sides.picked != "upstream":
            return True
        bases = self.cache.merge_bases(self.fork_tip, merged.sides.upstream)
        return any(entries_at(self.cache, base, [path]) for base in bases)


def built_in_rules(
    cache: Repository, home: Home, fork: str, upstream: str, history: Callable[[], ForkHistory]
) -> BuiltInRules:
    return BuiltInRules(cache, Memory(cache, history, index_folder(home)), fork, upstream)


def _fault(path: str, text: Text, content: bytes) -> str | None:
    if breaks_syntax(path, content, text.fork, text.upstream):
        return f"it is not valid {language_of(path)}"
    return "it lists a dependency twice" if format_of(path).repeats_a_key(text, content) else None


def _resolution(rulings: tuple[Ruling, ...], blob: str | None) -> Resolution:
    """A file is trusted as far as its least trusted hunk."""
    rule = "+".join(dict.fromkeys(ruling.rule for ruling in rulings))
    trust = max((ruling.trust for ruling in rulings), key=list(Trust).index)
    learned_from = next(filter(None, (ruling.learned_from for ruling in rulings)), None)
    return Resolution(rule, trust, blob, learned_from)
