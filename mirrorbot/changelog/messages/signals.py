"""Reads from a change's own words whether it breaks, secures or deprecates something.

A false alarm costs more than a miss, so each rule wants a statement and not a mention.
tests/benchmarks/highlights.py measures them. All but the footer read lower-case text.
"""

import re

from mirrorbot.changelog.file_roles import edits_release_notes, ships_nothing
from mirrorbot.changelog.messages.titles import own_words
from mirrorbot.changelog.model import Change
from mirrorbot.wording import clip

_BODY_READ = 4000
_LONGEST_QUOTE = 140

# Most changes hold none of these, and so meet no regular expression.
_OPENING_VERBS = (
    *("remov", "delet", "drop", "finali", "finish", "complet", "expir", "renam", "bump", "increas"),
    *("rais", "updat", "disallow", "forbid", "requir", "error ", "chang", "mark ", "make ", "flip"),
)
_SECURITY_CUES = ("secur", "vulnerab", "cve-", "ghsa-", "sec-20", "free")
_FLAW_CUES = (
    *("overflow", "overrun", "overread", "underflow", "corrupt", "bound", "oob", "xss", "srf"),
    *("redos", "injection", "traversal", "pollution", "denial", "from fork", *_SECURITY_CUES),
)

_DECLARED_BREAKING = (
    r"^\W{0,3}breaking(?: api)?(?: changes?)?\W{0,2}(?::| in |$)(?!\W{0,5}(?:none|no|n/a)\b)"
    r"|\(breaking(?: change)?\)"
    r"|\b(?:this|which|it)(?: change| cl| commit| pr| patch)? (?:is|will be|can be|may be) "
    r"(?:\w{1,15}ly )?(?:an? (?:(?!non)\w{1,15} )?\*?(?:breaking\*?|backwards?.incompatible) "
    r"(?:api )?change|not backwards?.compatible|backwards?.incompatible)"
    r"|\bif this (?:change )?breaks you"
    r"|\bthis (?:change )?(?:may|might|will) break (?:code|existing)"
)
_BREAKING_FOOTER = r"^BREAKING[ -]CHANGES?:\s*+(.++(?:\n(?![\w-]++: ).++)*+)"
_REMOVES = r"(?:remov|delet|dropp?)(?:e|es|ed|ing|s)? "
_ARTICLES = r"(?:(?:the|a|an|some|several|more|all|few|number of|long|previously|now|old)[ -]){0,4}"
_ENDS_A_DEPRECATION = (
    rf"{_REMOVES}{_ARTICLES}deprecated "
    rf"|{_REMOVES}.{{1,80}} (?:since|as|which|that) .{{0,40}}\bdeprecated"
    rf"|(?:finali[sz]|finish|complet|expir)\w* {_ARTICLES}(?:\S+ )?deprecations?\b"
)
_DROPS_SUPPORT = (
    rf"drop\w* (?:support for |\S+ (?:\S+ )?support\b)"
    rf"|{_REMOVES}(?:support for (?:deprecated |\S+ v?\d)|(?:\S+ )?\S*\d (?:\S+ )?support\b)"
    r"|(?:bump|increas|rais|updat)\w* (?:the )?minimum (?:\S+ ){1,4}?(?:version )?to v?\d"
)
_NO_LONGER = r"\S+ (?:is )?no longer (?:support|accept)"
_LEAVES_THE_API = (
    rf"{_REMOVES}.{{1,100}} from (?:the )?(?:\S+ )?(?:public |apis?\b(?!\.\w))"
    r"(?!.*\b(?:doc|header))"
    rf"|{_REMOVES}{_ARTICLES}public (?!doc)(?:\S*[_.`(]\w|(?:(?!from )\S+ ){{0,3}}?"
    r"(?:api|function|method|class|symbol|interface|export|module|constructor|field|alias|member"
    r"|type|propert|attribute|endpoint|header|target|access|visibility|op|constant|macro))"
    r"|renam\w* .{1,100} (?:to|->) .{1,60} in (?:the )?(?:\S+ )?api\b(?! doc)"
)
# "Remove pkg.module.name", and nothing about where from.
_REMOVES_A_NAME = (
    rf"{_REMOVES}`?(?P<name>[a-z]+(?:(?:\.|::)[a-z]\w*)+)(?:\(\))?`?"
    r"(?:\.?$|\. |,| and `?[a-z]+\.| (?:function|module|class|method|api)s?\b)"
)
# Too loose alone, but not beside a tag such as `[Deprecation]`, or notes that could not be read.
_TIGHTENS = (
    rf"{_REMOVES}|disallow|forbid|require |error on |raise (?:an? )?\w*error"
    r"|(?:change|flip) (?:the )?default|.*(?:keyword.only|positional.only|hard error| no longer )"
)
_FILE_ENDING = (
    r"\.(?:c|cc|cpp|h|py|pyi|[jt]sx?|go|rs|java|md|rst|txt|sh|bat|bzl|bazel|json|ya?ml|toml|cfg"
    r"|ini|lock|log|html|s?css|xml|proto|png|ipynb|in|inc|patch|cmake|com|org|dev|io)$"
)
_NOT_FOR_USERS = (
    r"\b(?:internal|private|unused|dead|usages?|uses? of|call(?:s|ers?)? (?:to|of)|references? to"
    r"|warnings?|workarounds?|tests?|testing|examples?|docs?|documentation|comments?|scripts?"
    r"|ci|links?|and use|but keep|compatibility code|add (?:\S+ ){0,2}alias(?:es)?)\b|\._|_internal"
)
_TIDIES_UP_TOO = r"(?:,? and|[,;.]) (?:simplif|clean|updat|fix|adjust|tidy|remov|drop|delet).*"

ADVISORY = r"\bcve-\d{4}-\d{4,}|\bghsa(?:-\w{4}){3}|\b(?:rustsec|pysec|go|osv)-20\d\d-\d{3,}"
_MENDS = r"\b(?:fix|prevent|avoid|mitigat|resolv|address|patch|clos|guard|protect|plug)\w*"
FLAW = (
    r"vulnerabilit|\bsecurity (?:issue|bug|hole|flaw|problem|alert|warning|risk)"
    r"|use.after.free|double.free|(?:buffer|heap).(?:over|under)(?:flow|run|read)"
    r"|(?:memory|heap) corruption|(?:out.of.bounds?|oob) (?:memory|heap|buffer|read|write)"
    r"|\b(?:xss|csrf|ssrf|redos)\b(?! token)|prototype pollution|denial.of.service"
    # Before another noun these name a part of the program: "the code injection step".
    r"|(?:(?:sql|command|code|script|shell|template|html) injection|(?:path|directory) traversal)"
    r"s?(?! (?!(?:in|via|through|when|while|from|by|on|with|for|and|at|during|using|attack|risk"
    r"|issue|bug|flaw|hole|vector|exploit)s?\b)[a-z])"
)
# GitHub's title for a fix that was made in private, under an advisory. Only its body tells more.
_PRIVATE_FIX = "merge commit from fork"
_SECURITY_TITLE = (
    rf"{ADVISORY}|\bsecurity (?:fix|patch|update)|^(?:fix )?security:|\[security\]"
    rf"|^{_PRIVATE_FIX}$"
    rf"|(?:{_MENDS}|\b(?:updat|upgrad|bump)\w*).{{0,100}}(?:{FLAW})"
)
_SECURITY_BODY = (
    rf"^(?:changelog: )?security$|\bcve-\d{{4}}-\d{{4}}|{_MENDS} (?:\S+ ){{0,4}}?"
    r"(?:\S{0,60}ghsa-|vulnerabilit|security (?:hole|issue|bug)|use.after.free)"
)
_ONLY_ABOUT_IT = r"(?<![a-z])(?:docs?|documentation|notices?|typos?|error messages?|tests?)\b"

_DEPRECATES = (
    r"(?:^|[.;,] |\b(?:and|officially|formally|soft)[ -])deprecat(?:e|es|ed|ing) "
    r"|^mark\w* .{1,120} deprecated"
    r"|^add\w* (?:\S+ ){0,2}deprecation(?:s| warnings?| notices?)? (?:for|to|of|on|when) "
    r"|^deprecat(?:e|ed|ions?)(?:\([^()]*\))?: "
)


def read_signals(change: Change) -> dict[str, str]:
    """Its reasons among breaking, security and deprecation, each quoting the body if it told."""
    title = change.title.lower()
    body = change.body[:_BODY_READ].lower()
    found = {}
    if (quote := _breaking(change, title, body)) is not None:
        found["breaking"] = quote
    elif "deprecat" in title and re.search(_DEPRECATES, title) and not ships_nothing(change.paths):
        found["deprecation"] = ""
    if (quote := _security(change, title, body)) is not None:
        found["security"] = quote
    for part in change.parts:
        if part.title != change.title and part.kind != "revert":
            for reason, detail in read_signals(part).items():
                found.setdefault(reason, detail or f"“{clip(part.title, _LONGEST_QUOTE)}”")
    return found


def _declaration(text: str) -> re.Match[str] | None:
    if "breaking" in text or "backward" in text or ("break" in text and "this" in text):
        return re.search(_DECLARED_BREAKING, text, re.MULTILINE)
    return None


def _breaking(change: Change, title: str, body: str) -> str | None:
    if change.marked_breaking:
        footer = re.search(_BREAKING_FOOTER, change.body[:_BODY_READ], re.MULTILINE)
        return f"“{clip(' '.join(footer[1].split()), _LONGEST_QUOTE)}”" if footer else ""
    if _declaration(title):
        return None if title.startswith(("don't", "do not", "avoid")) else ""
    if title.startswith(_OPENING_VERBS):
        takes_away = _takes_something_away(title, change)
    else:
        takes_away = "no longer" in title and bool(re.match(_NO_LONGER, title))
    if takes_away and not re.search(_NOT_FOR_USERS, re.sub(_TIDIES_UP_TOO, "", title)):
        quote = ""
    elif body and _declaration(body):
        own = own_words(title, change.body[:_BODY_READ])
        if not (found := _declaration(own.lower())):
            return None
        quote = _quote(own, found)
    else:
        return None
    return None if ships_nothing(change.paths) else quote


def _takes_something_away(title: str, change: Change) -> bool:
    if change.tags and "deprecat" in "".join(change.tags).lower() and re.match(_TIGHTENS, title):
        return True
    if "deprecat" in title and re.match(_ENDS_A_DEPRECATION, title):
        return True
    if ("support" in title or "minimum" in title) and re.match(_DROPS_SUPPORT, title):
        return True
    if ("public" in title or "api" in title) and re.match(_LEAVES_THE_API, title):
        return True
    if not change.notes and edits_release_notes(change.paths) and re.match(_TIGHTENS, title):
        return True
    removed = ("." in title or "::" in title) and re.match(_REMOVES_A_NAME, title)
    return bool(removed and _is_own_name(removed["name"], change.paths))


def _is_own_name(name: str, paths: list[str]) -> bool:
    """Whether a dotted name is one that users import: its package is among the changed paths."""
    if re.search(_FILE_ENDING, name):
        return False
    package, *modules, _ = re.split(r"\.|::", name)
    return any(
        path.startswith((f"{package}/", f"src/{package}/"))
        or any(f"/{module}/" in path for module in modules)
        for path in paths
    )


def titled_as_security_fix(change: Change) -> bool:
    if change.tags and "security" in map(str.lower, change.tags):
        return True
    title = change.title.lower()
    # In "fix(parser): use-after-free", the verb is in the label that the title has lost.
    verb = "fix " if change.kind == "fix" else ""
    return _holds_any(title, _FLAW_CUES) and bool(re.search(_SECURITY_TITLE, verb + title))


def _security(change: Change, title: str, body: str) -> str | None:
    if titled_as_security_fix(change):
        first = change.body.lstrip("* \n").partition("\n")[0] if title == _PRIVATE_FIX else ""
        quote = f"“{clip(first, _LONGEST_QUOTE)}”" if first else ""
    elif _holds_any(body, _SECURITY_CUES) and (found := re.search(_SECURITY_BODY, body, re.M)):
        quote = _quote(change.body, found)
    else:
        return None
    return None if re.search(_ONLY_ABOUT_IT, title) or ships_nothing(change.paths) else quote


def _holds_any(text: str, cues: tuple[str, ...]) -> bool:
    # A plain loop is twice as fast as any() here, and this runs for every change.
    for cue in cues:  # noqa: SIM110
        if cue in text:
            return True
    return False


def _quote(body: str, found: re.Match[str]) -> str:
    """The sentence in which the match starts."""
    before = re.split(r"[.!?]\s|\n\s*[\n*-]", body[max(found.start() - 60, 0) : found.start()])[-1]
    after = re.split(r"[.!?]\s|\n\s*[\n*-]", body[found.start() : found.end() + _LONGEST_QUOTE])[0]
    if len(before) == 60:
        before = "…" + before.partition(" ")[2]
    words = (before + after).lstrip("-* ").split()
    # A bare label adds nothing to the reason.
    return f"“{clip(' '.join(words), _LONGEST_QUOTE)}”" if len(words) > 2 else ""
