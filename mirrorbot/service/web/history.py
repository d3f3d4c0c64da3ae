"""A mirror's runs as people read them: most say the same as the one before."""

from dataclasses import dataclass

from flask import request

from mirrorbot.results import Outcome, SyncResult
from mirrorbot.store.records import Run

_WITH_NEWS = (Outcome.SYNCED, Outcome.PROPOSED, Outcome.WAITING, Outcome.CONFLICT, Outcome.HELD)
_LARGEST_ID = 2**62


@dataclass
class Stretch:
    """Runs of one branch, one after another, that ended alike."""

    latest: Run
    began_at: float
    count: int = 1


def stretches(runs: list[Run]) -> list[Stretch]:
    """Both newest first."""
    found: list[Stretch] = []
    open_by_branch: dict[str | None, Stretch] = {}
    for run in runs:
        stretch = open_by_branch.get(run.result.branch)
        if stretch and _gist(stretch.latest.result) == _gist(run.result):
            stretch.began_at, stretch.count = run.at, stretch.count + 1
            continue
        found.append(Stretch(run, run.at))
        # A run that names no branch is about them all, so it ends their stretches, and they its.
        if run.result.branch is None or None in open_by_branch:
            open_by_branch.clear()
        open_by_branch[run.result.branch] = found[-1]
    return found


def has_changelog(result: SyncResult) -> bool:
    has_range = bool(result.new_commits and result.before and result.upstream_commit)
    return has_range and result.outcome in _WITH_NEWS


def run_id(parameter: str) -> int | None:
    """From the query, if it is a number that the database could hold."""
    number = request.args.get(parameter, type=int)
    return number if number is not None and 0 < number < _LARGEST_ID else None


def _gist(result: SyncResult) -> tuple[object, ...]:
    commits = (result.before, result.after, result.upstream_commit)
    return result.outcome, result.reason, result.warnings, commits
