"""Says what kind of news a note is, from the headings above it and from its own words."""

import re
from collections.abc import Sequence
from functools import lru_cache

from mirrorbot.changelog.messages.signals import ADVISORY, FLAW
from mirrorbot.changelog.model import URGENT_KINDS

_RELEASE = re.compile(r"\d\.\d|\d{4}-\d\d|\b(?:unreleased|upcoming|in development|next release)\b")
_OPENS_WITH_VERSION = re.compile(r"\W*+(?:[\w@/-]++ )?v?\d++\.\d")

# The first that a heading, a label or a fragment's type matches gives its kind.
_HEADINGS = {
    "changed": r"\b(?:non|not|no).breaking|\bbackwards?.compatible|what.?s new",
    "notice": r"\b(?:future|upcoming|planned|pending|scheduled) (?:\w++ )?removals?\b",
    "breaking": r"\bbreaking\b|incompatib|\bbc.breaks?\b|^major(?: changes?)?$|\bexpired\b"
    r"|^(?:upgrade(?: notes?)?|compatibility(?: notes)?|action required|urgent upgrade notes)$",
    "security": r"^(?:security|vulnerabilit\w++)(?: (?:bug ?)?(?:fix|update|issue|advisor|note"
    r"|patch|change|improvement|enhancement|vulnerabilit|related|and|&)\w*+.*)?$|^cves?\b",
    "removal": r"\bremov(?:als?|ed)\b|^dropped\b",
    "deprecation": r"\bdeprecat",
    "fix": r"\b(?:bug ?)?fix(?:es|ed)?\b(?!.* changes)|^bugs?$|\bregressions\b"
    r"|^patch(?: changes)?$",
    "feature": r"\bfeat(?:ures?)?\b|^(?:added|additions?|new|highlights|minor(?: changes)?)$"
    r"|^new \w++",
    "improvement": r"\b(?:improve(?:ments?|d)|enhancements?|perf(?:ormance)?|optimi[sz]ations?)\b",
    "internal": r"^(?:docs?|documentation|internals?|tests?|testing|ci|chores?|trivial|contrib"
    r"|benchmarks?|refactor\w*+|maintenance|development|dependenc\w++|deps|vendor\w*+)\b|\bcontributors?\b"
    r"|\bthanks\b|\backnowledg|\bknown (?:issues|caveats)",
}
_LABEL = re.compile(
    r"[^\w\[(|{`]*+(?:[\[(|{]([\w /-]{2,30})[\])|}]:?|([\w -]{2,30}?)(?:\([^()]*+\))?(!)?:"
    r"|(?:`[^`]{1,60}+`|[\w./@-]{2,60}+): ) *+"
)
_SAYS_NOTHING = re.compile(
    r"[\W_]*+(?:(?:none|nothing)(?: yet| so far)?|n/?a|tbd|todo"
    r"|no (?:\w++ ){0,2}(?:changes|fixes|deprecations)\b.*)?[\W_]*+"
    r"|updated dependencies \[.*|<.*>|(?:this (?:release|version) has|there (?:are|were)) no .*"
)
_DECLARES_A_BREAK = re.compile(
    r"(?<!non-)(?<!non )\bbreaking(?: changes?)?[:\])]|^\W*+breaking\b(?! [a-bd-z])"
    r"|\bis (?:a )?(?:breaking change|backwards?.incompatible)"
    r"|^\W*+(?:warning\W++)?backwards?.incompatib\w++(?: changes?)?\W*?[:!]"
)
# Marks that need no colon. Their case tells them from the words of a sentence.
_MARKED_AS_A_BREAK = re.compile(
    r"^\W*+BREAKING\b|^💥|[.)] \W*+(?:Breaking|BREAKING)(?i: change)?\W*+$"
)
_REMOVES = re.compile(
    r"^(?:remov|dropp?|delet)(?:e|es|ed|ing|s)? (?!(?:\S++ ){0,3}?(?:unused|unne\w++|redundant|dead"
    r"|duplicated?|internal|private|spurious|extra\w*+|stray|warnings?|need|limit\w*+|restrictions?"
    r"|dependenc\w++|us(?:e|es|age) of|workarounds?|leftover|tests?|docs?|logs?|logging"
    r"|useless|unreachable|imports? of|assertions?|workflows?|comments?|mentions?)\b)"
    r"|\b(?:(?:has|have)(?: now| finally)? been|was|were|(?:is|are) now) (?:\w++ and )?"
    r"(?:removed|dropped)\b"
)
# A break under any heading, as these often stand under `Dependencies` or `Improvements`.
_DROPS_SUPPORT = re.compile(
    r"(?:we (?:have )?)?(?:dropp?|remov)\w*+ (?:official )?support for |drop\w*+ \S++ \S*\d"
    r"|support for .{1,80} (?:has been|was|is now) (?:removed|dropped)\b"
    r"|\S++ v?\d\S*+ (?:\S++ ){0,3}(?:is|are) no longer supported"
    r"|(?:bump|rais|increas|updat)\w*+ (?:the )?(?:msrv|minimum (?:\S++ ){0,4}?versions?)\b"
    r"|(?:the )?(?:msrv|minimum (?:\S++ ){0,4}?versions?) (?:\S++ ){0,3}?"
    r"(?:is now|has been (?:raised|bumped|increased))"
    r"|(?:\S++ )?now requires (?:at least )?(?!only|just|about)[a-z.]++ (?:>= ?)?v?\d"
)
_BREAKS = re.compile(
    r"\bno longer (?:support|accept|allow|available|export|expos|provid|work|permit|valid|ship"
    r"|compatible|return|be (?:used|passed|imported))"
    r"|\b(?:minimum|oldest|lowest) (?:\S++ ){0,4}?versions?\b.*\d|\bmsrv\b"
    r"|\bnow (?:requires?|required|mandatory|rejects?|rejected|an error|errors|raises?|throws?"
    r"|returns?|defaults? to|always|(?:\w++ )always)\b|\bnow\b[^.]{1,120} instead of\b"
    r"|^requires? \S++ (?:v?\d\S*+ or (?:later|newer|higher|above)|>= ?\d|\d[\d.]*+\+)"
    r"|\b(?:been|was|were|is|are) (?:renamed|replaced)\b|^renamed? "
    r"|^chang\w++ (?:the )?default|\bdefault\b[^.]{0,80} (?:changed|is now)\b"
)
_DEPRECATES = re.compile(
    r"(?:^|[.;,] |\band )deprecat(?:e|es|ed|ing) |\b(?:now|newly|been|as) (?:\w++[ -])?deprecated\b"
    r"|\b(?:is|are) deprecated(?:[.;,]|$| (?:and|in favou?r|since|as of)\b)"
    r"|(?:\b(?:now|will) \w++|^(?:add|emit|issu|rais)\w*+) (?:an? )?`?(?:pending)?"
    r"deprecation ?warning|^soft.deprecat"
)
_WILL_BE_REMOVED = re.compile(r"\bwill be (?:removed|dropped) in (?:an? |the |version |v?\d)")
_MENDS_A_VULNERABILITY = re.compile(
    r"(?:fix|address|resolv|patch|mitigat)\w*+ (?:\S++ ){0,5}?"
    r"(?:vulnerabilit(?:y|ies)|security (?:issue|bug|hole|flaw)s?)"
    r"(?:[.,:;]|$| (?:in|that|which|where|when|with|by|via|\W))"
    rf"|(?:fix|prevent|mitigat)\w*+ (?:\S++ ){{0,4}}?(?!vulnerab|security)(?:{FLAW})"
)
_TELLS_OF_A_DEPRECATION = re.compile(r"\W*+deprecated:|.*\b(?:is|are) now deprecated\b")
_ORDER = (*URGENT_KINDS, "feature", "improvement", "fix", "internal")


def opens_with_a_version(heading: str) -> bool:
    return bool(re.match(r"\W*+[vV]?\d++\.\d", heading))


@lru_cache(maxsize=1024)
def names_a_release(heading: str) -> bool:
    """Whether a heading is that of a release.

    `1.2.0 (2024-05-31)` and `Unreleased` do, and `Features removed in 1.2` does not.
    """
    heading = heading.lower()
    if not _RELEASE.search(heading):
        return False
    return bool(_OPENS_WITH_VERSION.match(heading)) or kind_of_heading(heading) in ("", "changed")


@lru_cache(maxsize=1024)
def kind_of_heading(heading: str) -> str:
    prose = re.sub(r"^:\w++:|`[^`]*+`|https?://\S++", "", heading.lower())
    words = " ".join(re.findall(r"[a-z&]++", prose))
    kind = next((kind for kind, rule in _HEADINGS.items() if re.search(rule, words)), "")
    return "deprecation" if kind == "notice" else kind


def says_nothing(sentence: str) -> bool:
    """Whether it only keeps a place, as `None.` does under `Breaking changes`."""
    return bool(_SAYS_NOTHING.fullmatch(sentence.lower()))


def kinds_of(sentence: str, whole: str, headings: Sequence[str]) -> tuple[str, ...]:
    """The kinds of a note, most urgent first. `whole` is all of it, with its links."""
    words = sentence.lower()
    further = whole.split("\n")[1:]
    kinds = {"breaking"} if any(map(_declares_a_break, (sentence, *further))) else set()
    # Notes that put a label in brackets on each line keep this one for what is not compatible.
    labels = ["breaking"] if sentence.startswith("[CHANGE]") else []
    while label := _LABEL.match(words):
        labels.append("breaking" if label[3] else kind_of_heading(label[1] or label[2] or ""))
        words = words[label.end() :]
    said = [
        kind for kind in (*map(kind_of_heading, headings), *labels) if kind not in ("", "changed")
    ]
    if "internal" not in said[:1]:
        kinds.update(kind for kind in labels if kind in ("breaking", "security"))
    kinds.update(_under(said[0] if said else "", words, "deprecation" in labels))
    if kinds.isdisjoint(("breaking", "internal")) and any(
        _TELLS_OF_A_DEPRECATION.match(line.lower()) for line in further
    ):
        kinds.add("deprecation")
    mends_a_flaw = "internal" not in kinds and _MENDS_A_VULNERABILITY.match(words)
    if mends_a_flaw or re.search(ADVISORY, f"{sentence} {whole}".lower()):
        kinds.add("security")
    return tuple(kind for kind in _ORDER if kind in kinds)


def _declares_a_break(text: str) -> bool:
    return bool(_DECLARES_A_BREAK.search(text.lower()) or _MARKED_AS_A_BREAK.search(text))


def _under(heading: str, words: str, labelled_deprecation: bool) -> list[str]:
    """The kinds that a heading gives. Under none, or one such as `Changed`, the words decide."""
    if heading != "security" and _DROPS_SUPPORT.match(words):
        return ["breaking"]
    if heading in ("breaking", "security", "internal"):
        return [heading]
    deprecates = labelled_deprecation or bool(_DEPRECATES.search(words))
    removes = bool(_REMOVES.search(words))
    if heading in ("removal", "deprecation"):
        # Many projects keep the two under one heading.
        is_notice = deprecates or heading == "deprecation" or _WILL_BE_REMOVED.search(words)
        return ["deprecation" if is_notice and not removes else "breaking"]
    if heading:
        return [heading, "deprecation"] if deprecates and not removes else [heading]
    if re.match(r"fix|correct|resolv", words):
        return ["fix"]
    if removes or deprecates:
        return ["breaking" if removes else "deprecation"]
    if re.match(r"(?:add(?:s|ed)?|new|introduc\w++|implement\w*+|support) ", words):
        return ["feature"]
    if _BREAKS.search(words):
        return ["breaking"]
    return ["deprecation"] if _WILL_BE_REMOVED.search(words) else []
