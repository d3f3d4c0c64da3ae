"""Counts a change's files, and describes a change by them when its message says nothing."""

from collections import Counter
from posixpath import commonpath, dirname

from mirrorbot.changelog.messages.drafts import Draft
from mirrorbot.changelog.messages.titles import LONGEST_TITLE, finish_title
from mirrorbot.changelog.messages.trailers import printable
from mirrorbot.wording import clip, counted

_MOST_FOLDERS_SHOWN = 3


def record_files(draft: Draft) -> None:
    change = draft.change
    letters = [edit[-1] for edit in draft.files.values()]
    change.paths = list(draft.files)
    change.files_added = letters.count("A")
    change.files_deleted = letters.count("D")
    change.files_modified = len(draft.files) - change.files_added - change.files_deleted
    if not change.described_by_paths:
        if change.title.endswith(":"):
            finish_title(change)
        return
    if draft.files:
        change.title = clip(" ".join(printable(_describe(draft)).split()), LONGEST_TITLE)
    else:
        change.title = change.title or "No description"


def _describe(draft: Draft) -> str:
    change = draft.change
    counts = {
        "added": change.files_added,
        "deleted": change.files_deleted,
        "modified": change.files_modified,
    }
    (verb, most), *others = Counter(counts).most_common()
    if len(change.paths) == 1:
        return f"1 file {verb}: {_tail(change.paths[0])}"
    words = [f"{counted(most, 'file')} {verb}", *(f"{n:,} {v}" for v, n in others if n)]
    return f"{', '.join(words)} in {_place(change.paths)}"


def _place(paths: list[str]) -> str:
    if "/" in (shared := commonpath(paths)):
        return _tail(shared)
    folders = Counter(map(dirname, paths))
    busiest = _tail(folders.most_common(1)[0][0]) or "the top folder"
    others = len(folders) - 1
    return f"{busiest} and {counted(others, 'other folder')}" if others else busiest


def _tail(path: str) -> str:
    return "/".join(path.split("/")[-_MOST_FOLDERS_SHOWN:])
