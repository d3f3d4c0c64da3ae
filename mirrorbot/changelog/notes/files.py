"""Tells from a path whether it holds release notes, or a fragment that will become one."""

import re
from functools import lru_cache
from typing import Literal

NotesForm = Literal["notes", "fragment"]

_TEXT_ENDINGS = frozenset({"md", "mdx", "markdown", "rst", "txt", "adoc", "rdoc"})
_DATA_ENDINGS = frozenset({"yaml", "yml", "json"})
_SHORT_ENDINGS = _TEXT_ENDINGS | _DATA_ENDINGS | {"fix", "bug", "doc"}
# Few paths hold any of these, so the patterns below are seldom compiled.
_CUE = re.compile(
    r"change|chlog|news|release|relnote|histor|upgrad|migrati(?:ng|on(?!s))|whats|\d\.[a-z]{4,11}\."
)
_NOT_UPSTREAMS = (
    r"(?:^|/)(?:vendor|third[-_]?party|node_modules|test[-_]?data|_*fixtures_*)/"
    r"|(?:^|/)(?<!packages/)(?<!crates/)tests?/"
    r"|(?:^|/)db/.*/"  # Migrations, unlike the notes of a package of that name
)
_NOTES_NAME = (
    r"(?:(?:next|unreleased|breaking)[-_])?"
    r"(?:change[-_]?log|changes|news|(?:version|release)?[-_]?history|releases?|release[-_]?notes"
    r"|relnotes|whats[-_]?new|upgrad(?:e|ing)|unreleased)"
    r"(?:[-_.](?:v?\d[\w.-]*|unreleased|next))?"
)
# Elsewhere in a manual, `migration.md` is as likely to be about databases.
_MIGRATION_GUIDE = (
    r"(?:^|/)(?:MIGRATI(?:ON|NG)|(?i:migration[-_]guide))(?:[-_.][vV]?\d[\w.-]*)?\.[a-z]+$"
)
_FRAGMENT_FOLDER = (
    r"\.?change[-_]?(?:logs?|sets?|notes)(?:\.d|[-_]\w+)?|\.changes|changes\.d|\.chloggen"
    r"|\.?newsfragments?|news\.d|release[-_]?notes(?:\.d)?|\.?unreleased\w*"
    r"|(?:upcoming|next)_\w*(?:changes|new)"
)
# A website has these too, so only a file with a telling name counts there.
_NOTES_FOLDER = r"changes?|\.?news|releases?|relnotes|whats[-_]?new"
_VERSIONED = r"(?:^|[-_v])\d+\.\d+|^v\d+\b|^v\d+_\d|^(?:unreleased|upcoming|next|current)$"
_TYPED = (
    r"[^.]+(?:\.[^.]+)?\.(?:feat(?:ure)?|(?:bug)?fix|bug|docs?|remov(?:al|ed)|misc|breaking"
    r"|deprecat(?:ion|ed)|security|added|changed?|fixed|improvement|enhancement)s?(?:\.\d+)?"
)
# A fragment is often named after its change, which may be about templates or an index.
_NOT_A_FRAGMENT = (
    r"[._]|readme|index\.|(?:config|pre)\.json|.*\.(?:template|tpl|example)\b"
    r"|(?:(?:\d+|change\w*|news|release|notes?|fragment|entry|pr|towncrier)[-_])*"
    r"(?:template|tpl|example)(?:[-_](?:change\w*|fragment|entry|note))*(?:\.|$)"
)
_INDEX_OF_NOTES = r"(?:^|/)(?:change[-_]?log|release[-_]?notes)/index\.(?:mdx?|rst)$"


def notes_form(path: str) -> NotesForm | None:
    folder, _, name = path.rpartition("/")
    return _form(path) if _may_be_notes(name) and (_has_cue(folder) or _has_cue(name)) else None


@lru_cache(maxsize=1 << 14)
def _has_cue(words: str) -> bool:
    return bool(_CUE.search(words.lower()))


def _may_be_notes(name: str) -> bool:
    """Whether a file of this name may hold notes.

    Most short endings are those of code. A fragment's may be its type: `7.bugfix`.
    """
    ending = name.rpartition(".")[2]
    return len(ending) > 3 or ending.lower() in _SHORT_ENDINGS or not ending.isalpha()


@lru_cache(maxsize=4096)
def _form(path: str) -> NotesForm | None:
    lower = path.lower()
    *folders, name = lower.split("/")
    stem, _, ending = name.rpartition(".")
    is_data = ending in _DATA_ENDINGS
    if not is_data and ending not in _TEXT_ENDINGS:
        stem = name
    if re.search(_NOT_UPSTREAMS, lower):
        return None
    if re.match(_NOT_A_FRAGMENT, name):
        return "notes" if re.search(_INDEX_OF_NOTES, lower) else None
    # In lower case and with no ending, `release` or `upgrade` is a script.
    is_script = stem == name and path.endswith(name) and name != "changelog"
    if re.fullmatch(_NOTES_NAME, stem) and not is_data and not is_script:
        return "notes"
    if ending in _TEXT_ENDINGS and re.search(_MIGRATION_GUIDE, path):
        return "notes"
    for_fragments = any(re.fullmatch(_FRAGMENT_FOLDER, folder) for folder in folders)
    for_notes = for_fragments or any(re.fullmatch(_NOTES_FOLDER, folder) for folder in folders)
    if re.fullmatch(_TYPED, stem) and (for_notes or (stem[0].isdigit() and stem != name)):
        return "fragment"
    if for_notes and ending in _TEXT_ENDINGS and re.fullmatch(r"\d+\.[a-z_]{3,}", stem):
        return "fragment"  # Of a type that the project made up.
    if for_notes and stem != name and not is_data and re.search(_VERSIONED, stem):
        return "notes"
    is_numbered = re.match(r"(?:issue-|pull-|pr-)?\d+(?:\.[a-z_]+)?$", stem)
    if for_fragments and (stem != name or is_numbered):
        return "fragment"
    is_change_file = folders[:1] in (["change"], ["changes"]) and (is_data or is_numbered)
    return "fragment" if is_change_file else None
