"""Recognises the messages that forges and Copybara write for a pull request."""

import re
from collections.abc import Collection
from typing import NamedTuple

from mirrorbot.changelog.messages.batches import authored_entries
from mirrorbot.changelog.messages.trailers import Stripped, Trailers

_MERGE_HEADINGS = (
    # GitHub
    r"Merge pull request #(?P<number>\d{1,9})(?: from [^\s/:]*+[/:]?(?P<branch>\S*+))?.*+",
    # Gitea and Forgejo
    r"Merge pull request '(?P<title>.{1,300})' \(#(?P<number>\d{1,9})\) from (?P<branch>\S++).*+",
    # Bitbucket
    r"Merged in (?P<branch>\S++) \(pull request #(?P<number>\d{1,9})\)",
    # Azure DevOps
    r"Merged PR (?P<number>\d{1,9}): (?P<title>.*+)",
    # GitLab
    r"Merge branch '(?P<branch>\S{1,200})' into '.*+"
    r"(?=(?s:.*)\nSee merge request \S*(?:!|/merge_requests/)(?P<number>\d{1,9}))",
    # bors
    r"(?:Auto|Rollup) merge of #(?P<number>\d{1,9}) - [^\s:]*+:(?P<branch>[^\s,]*+).*+",
)
_GITLAB_FOOTER = re.compile(r"^See merge request \S++$", re.MULTILINE)
_IMPORT_HEADING = re.compile(r"PR #(\d{1,9}): *+")
_IMPORTED_FROM = re.compile(r"^Imported from GitHub PR:? (\S++).*+", re.MULTILINE)
_PULL_REQUEST_URL = re.compile(r"https://[\w.\-:]++/[\w.\-]++/([\w.\-]++)/pull/(\d{1,9})")
_TRIAL_MERGE = re.compile(r"^Merge [0-9a-f]{40} into ([0-9a-f]{40})$", re.MULTILINE)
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
    if not text.startswith(("Merge", "Auto merge", "Rollup merge")):
        return None
    for heading in _MERGE_HEADINGS:
        if found := re.match(heading, text):
            parts = found.groupdict("")
            own_text = parts.get("title", "") + text[found.end() :]
            if text.startswith("Merge branch"):
                own_text = _GITLAB_FOOTER.sub("", own_text)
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
    entries = authored_entries(quotation)
    number = None
    if heading := _IMPORT_HEADING.match(text):
        number, text = int(heading[1]), text[heading.end() :]
    source = _IMPORTED_FROM.search(text)
    if url := _PULL_REQUEST_URL.match(source[1] if source else review):
        number = int(url[2])
    text = _IMPORTED_FROM.sub("", text).strip()
    if entries and not text:
        text = trailers.strip(entries[0].text).text
    commits = [entry.origin_id or "" for entry in entries] + review.split()[-1:]
    trial = _TRIAL_MERGE.search(text)
    return PullRequestMessage(
        text,
        number,
        url=url[0] if url else None,
        named_project=url[1] if url and not review else "",
        base=trial[1] if trial else None,
        author=entries[0].author if entries else None,
        source_commits=tuple(dict.fromkeys(c for c in commits if re.fullmatch("[0-9a-f]{40}", c))),
    )
