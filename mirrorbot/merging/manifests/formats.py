"""Which files are merged by key, and how."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mirrorbot.git.repository import Repository
from mirrorbot.merging.hunks import Chunk, Lines
from mirrorbot.merging.manifests import documents, go
from mirrorbot.merging.manifests.keyed import Clash
from mirrorbot.merging.manifests.listings import BY_KEY, DependencyList
from mirrorbot.merging.partly_resolved import HunkInContext, PartlyResolved, Ruling
from mirrorbot.merging.texts import Text


@dataclass(frozen=True)
class Format:
    listing: DependencyList | None = None
    document: Callable[[Repository, Text], Sequence[Chunk]] | None = None
    is_lock: bool = False
    """A tool wrote it, and lines that merge well may still not fit together."""
    has_unique_keys: bool = False

    def merge_entries(self, conflict: HunkInContext) -> tuple[Lines, Ruling] | None:
        merged = self.listing.merge(conflict) if self.listing else None
        return (merged[0], BY_KEY) if merged and self.is_lock else merged

    def merge_document(self, cache: Repository, text: Text) -> PartlyResolved | None:
        try:
            chunks = self.document(cache, text) if self.document else None
        except Clash:
            return None
        partial = chunks and PartlyResolved(tuple(chunks), (BY_KEY,)).applying(self.merge_entries)
        return partial if partial and partial.is_done else None

    def repeats_a_key(self, text: Text, content: bytes) -> bool:
        """Whether an entry stands more often than on either side, as when one side moved it."""
        if not (self.listing and self.has_unique_keys):
            return False
        fork, upstream, merged = map(self.listing.count_keys, (text.fork, text.upstream, content))
        return bool(merged - (fork | upstream))


def _python_name(name: bytes) -> bytes:
    return re.sub(rb"[-_.]+", b"-", name).lower()


_GO_MOD = DependencyList(
    rb"\s*(?:require\s+)?(\S+)\s+v\S+\s*(?://.*)?$|\s*(?:replace\s+)?(\S.*?)\s*(=>)",
    combine=go.combine_requirements,
    rank=bytes,
)
_GO_SUM = DependencyList(
    rb"(\S+) \S+ \S+\s*$", combine=go.combine_sums, rank=bytes, has_runs=True, doubts_removals=True
)
_REQUIREMENTS = DependencyList(
    rb"(\w[\w.-]*)(?=[\s\[<>=!~;@]|$)", rb"[ \t]+\S", normalise=_python_name
)
# A key with its whole value, or a requirement in an array.
_TOML = DependencyList(
    rb"""([\w."-]+)\s*=\s*(?:"[^"]*"|\{.*\}|\[.*\]|\w+)\s*(?:#.*)?$"""
    rb"""|\s+(?:\{ name = )?["']([\w.-]+).*,\s*(?:#.*)?$""",
    normalise=_python_name,
)
_YARN = DependencyList(rb' {4}"?([^\s":]+)"?:? \S')
_GEMFILE = DependencyList(rb"""\s*gem\s+["']([^"']+)["'](?!.*,\s*$)""")
_GEMFILE_LOCK = DependencyList(rb"( {2}| {4})([\w.-]+)!?(?: \(.*\)!?)?\s*$", rb" {6}", rank=bytes)

_FORMATS = {
    r"go\.mod": Format(_GO_MOD, has_unique_keys=True),
    r"go\.(work\.)?sum": Format(_GO_SUM),
    r"([^/]*(requirements|constraints)[^/]*|requirements/.*)\.(txt|in)": Format(
        _REQUIREMENTS, has_unique_keys=True
    ),
    r"pyproject\.toml|Cargo\.toml|Pipfile": Format(_TOML),
    r"(Cargo|uv|poetry)\.lock": Format(_TOML, documents.merge_toml_lock, is_lock=True),
    r"(package|composer)\.json": Format(document=documents.merge_json),
    r"(package-lock|npm-shrinkwrap)\.json": Format(document=documents.merge_json, is_lock=True),
    r"yarn\.lock": Format(_YARN, documents.merge_yarn_lock, is_lock=True),
    r"Gemfile": Format(_GEMFILE, has_unique_keys=True),
    r"Gemfile\.lock": Format(_GEMFILE_LOCK, is_lock=True, has_unique_keys=True),
    r"[^/]*[.-]lock(\.json|\.yaml|file)?": Format(is_lock=True),
}


def format_of(path: str) -> Format:
    """A file of no known format gets one that merges nothing."""
    known = (f for name, f in _FORMATS.items() if re.search(rf"(^|/)({name})$", path))
    return next(known, Format())
