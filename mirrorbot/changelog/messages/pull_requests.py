"""Recognises the messages that forges and Copybara write for a pull request."""

import re
from collections.abc import Collection
from typing import NamedTuple

from mirrorbot.changelog.dialects import DIALECTS, any_of
from mirrorbot.changelog.messages.batches import entries_under_headers
from mirrorbot.changelog.messages.trailers import Stripped, Trailers

_MERGE_CUES = tuple(form.cue for form in DIALECTS.merge_headings)
_MERGE_FOOTER = rf"\n{any_of(DIALECTS.merge_footers)}(?=\n|\Z)"
_IMPORT_HEADING = r"PR #(\d{1,9}): *+"
_IMPORTED_FROM = r"(?m)^Imported from GitHub PR:? (\S++).*+"
_PULL_REQUEST_URL = r"https://[\w.\-:]++/[\w.\-]++/([\w.\-]++)/pull/(\d{1,9})"
_TRIAL_MERGE = r"(?m)^Merge [0-9a-f]{40} into ([0-9a-f]{40})$"
_QUOTED_COMMITS = "Copybara import of the project:"


class PullRequestMessage(NamedTuple):
    text: str
    """Its own title and description, which may be empty."""
    number: int | None
    branch: str = ""
    url: str | None = None
    author: str | None = None
    source_commits: tuple[str, ...] = ()
    named_project: str = ""
    """The project in its address, when nothing else shows that it was opened in this one."""
    base: str | None = None
    """The commit that it was opened against."""

    def is_foreign_to(self, paths: Collection[str]) -> bool:
        """Whether its number may be another project's, whose changes were copied here."""
        if not self.named_project or not paths:
            return False
        return not any(path.startswith(self.named_project) for path in paths)


def read_merged(text: str) -> PullRequestMessage | None:
    if not text.startswith(_MERGE_CUES):
        return None
    for cue, pattern in DIALECTS.merge_headings:
        if text.startswith(cue) and (found := re.match(pattern, text)):
            parts = found.groupdict("")
            own_text = parts.get("title", "") + re.sub(_MERGE_FOOTER, "", text[found.end() :])
            return PullRequestMessage(
                own_text.strip(), int(parts["number"]), parts.get("branch", "")
            )
    return None


def read_imported(message: Stripped, trailers: Trailers) -> PullRequestMessage | None:
    """A pull request that Copybara squashed into one commit, quoting the commits it had."""
    text = message.text
    review = message.notes.get("COPYBARA_INTEGRATE_REVIEW", "")
    if not review and _QUOTED_COMMITS not in text and "Imported from GitHub PR" not in text:
        return None
    text, _, quotation = text.partition(_QUOTED_COMMITS)
    entries = entries_under_headers(quotation)
    number = None
    if heading := re.match(_IMPORT_HEADING, text):
        number, text = int(heading[1]), text[heading.end() :]
    source = re.search(_IMPORTED_FROM, text)
    if url := re.match(_PULL_REQUEST_URL, source[1] if source else review):
        number = int(url[2])
    text = re.sub(_IMPORTED_FROM, "", text).strip()
    if entries and not text:
        text = trailers.strip(entries[0].text).text
    commits = [entry.origin_id or "" for entry in entries] + review.split()[-1:]
    trial = re.search(_TRIAL_MERGE, text)
    return PullRequestMessage(
        text,
        number,
        url=url[0] if url else None,
        named_project=url[1] if url and not review else "",
        base=trial[1] if trial else None,
        author=entries[0].author if entries else None,
        source_commits=tuple(dict.fromkeys(c for c in commits if re.fullmatch("[0-9a-f]{40}", c))),
    )
