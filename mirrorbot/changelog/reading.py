"""Starts git on a range, and hands its commits to the pipeline."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from mirrorbot.changelog.model import Changelog, ChangelogOptions
from mirrorbot.git.blobs import FetchBlobs
from mirrorbot.git.history import History

_DEFAULT_OPTIONS = ChangelogOptions()


def read_changelog(
    repo: str | Path,
    revisions: str | Sequence[str],
    *,
    since: datetime | None = None,
    fork: str | None = None,
    options: ChangelogOptions = _DEFAULT_OPTIONS,
    env: Mapping[str, str] | None = None,
    fetch: FetchBlobs | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> Changelog:
    """The changelog of a range of a local repository.

    `revisions` mean what they do to `git log`. `since` leaves out what the branch already held
    at that moment. `fork` is a revision whose own changes the range is compared with. `env` is
    added to git's environment. `fetch` gets the files that a blobless cache lacks. `meanwhile` is
    called once git has started.
    """
    history = History(repo, env)
    span = history.resolve([revisions] if isinstance(revisions, str) else revisions)
    if since:
        span.known.extend(history.tips_before(span.tips, since))
    with history.commits(span) as logged:
        # This import takes a tenth of a short range's time, so git gets a head start.
        from mirrorbot.changelog.pipeline import changelog_of

        meanwhile()
        return changelog_of(history, span, logged, fork, options, fetch)
