"""Folds what nobody wants to read one by one: robots' series, re-imports and carrier merges."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from mirrorbot.changelog.dialects import DIALECTS, any_of
from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.signals import titled_as_security_fix
from mirrorbot.changelog.model import URGENT_KINDS, FoldedGroup

_NEWS = (*URGENT_KINDS, "feature")
_SHORTEST_SERIES = 10
# "Add part 1" and "Add part 2" are alike only because they say so little.
_FEWEST_TELLING_WORDS = 3

_KNOWN_ROBOTS = re.compile(
    f"(?P<generated>{any_of(DIALECTS.generated_titles)})"
    f"|(?P<dependencies>{any_of(DIALECTS.upgrade_titles)})",
    re.IGNORECASE,
)
_CARRIER = re.compile(r"merge commit for internal changes", re.IGNORECASE)
_HAS_DIGIT = re.compile(r"\d")
# The number of an issue or an advisory is what its change is about, so it stays.
_VARYING = re.compile(
    r"\bhttps?://\S++"
    r"|(?<![\w.#])(?<!CVE-)(?<!CVE-\d{4}-)(?:[0-9a-f]{7,}+|[rv]?\d[\w.:+\-]*+)(?!\w)"
)


def fold_series(
    drafts: list[Draft], carriers: list[Draft]
) -> tuple[list[Draft], list[FoldedGroup]]:
    """The drafts that stay changes, in their order, and groups for the rest."""
    groups: dict[tuple[str, str], list[Draft]] = defaultdict(list)
    spellings: dict[str, tuple[str, str]] = {}
    alike: dict[str, list[Draft]] = defaultdict(list)
    for draft in drafts:
        change = draft.change
        if change.status != "landed" or change.marked_breaking or change.release_note:
            continue
        if change.notes and any(kind in _NEWS for note in change.notes for kind in note.kinds):
            continue
        if known := _known_group(draft):
            if known[0] != "dependencies" or not titled_as_security_fix(change):
                groups[spellings.setdefault(known[1].casefold(), known)].append(draft)
        elif not change.described_by_paths and not draft.claim:
            alike[_pattern(draft).casefold().rstrip(".")].append(draft)
    for members in alike.values():
        if len(members) >= _SHORTEST_SERIES and _is_series(members):
            same = len({draft.change.title for draft in members}) == 1
            groups["series", _tagged(members[0]) if same else _pattern(members[0])] = members
    if carriers:
        groups["merge", "Merges"] += carriers
    folded = set(chain.from_iterable(groups.values()))
    return (
        [draft for draft in drafts if draft not in folded],
        [folded_group(reason, title, members) for (reason, title), members in groups.items()],
    )


def folded_group(reason: str, title: str, drafts: list[Draft]) -> FoldedGroup:
    return FoldedGroup(
        reason,
        title,
        commits=_distinct(draft.change.commits for draft in drafts),
        origin_ids=_distinct(draft.change.origin_ids for draft in drafts),
        paths=_distinct(draft.files for draft in drafts),
    )


def _distinct(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))


def is_routine(draft: Draft) -> bool:
    """Whether a known robot made it."""
    return _known_group(draft) is not None


def _known_group(draft: Draft) -> tuple[str, str] | None:
    change = draft.change
    if draft.is_reimport:
        return "reimport", "Re-imports of work that was already public"
    if change.author and change.author.lower().startswith(DIALECTS.upgrade_bots):
        return "dependencies", f"Dependency updates by {change.author.removesuffix('[bot]')}"
    if robot := _KNOWN_ROBOTS.match(change.title):
        return str(robot.lastgroup), robot[0].rstrip(".")
    if _CARRIER.match(change.title):
        return "merge", "Merges"
    return None


def _tagged(draft: Draft) -> str:
    tags = draft.change.tags
    return f"[{']['.join(tags)}] {draft.change.title}" if tags else draft.change.title


def _pattern(draft: Draft) -> str:
    """The title without its numbers, versions, dates, commit ids and links."""
    title = _tagged(draft)
    return _VARYING.sub("…", title) if _HAS_DIGIT.search(title) else title


def _is_series(members: list[Draft]) -> bool:
    if titled_as_security_fix(members[0].change):
        return False
    pattern = _pattern(members[0])
    if "…" not in pattern or len(pattern.replace("…", " ").split()) >= _FEWEST_TELLING_WORDS:
        return True
    touched = Counter(chain.from_iterable(draft.files for draft in members))
    return 2 * max(touched.values(), default=0) > len(members)
