"""Groups a mirror's runs for its page, and finds the changelogs that each run has."""

from dataclasses import dataclass, replace
from typing import Literal

from flask import request

from mirrorbot.results import Outcome, SyncResult
from mirrorbot.store.records import Run

Part = Literal["landed", "proposed", "watched"]

_NOT_LANDED = (Outcome.PROPOSED, Outcome.WAITING, Outcome.CONFLICT, Outcome.HELD)
_LARGEST_ID = 2**62


@dataclass
class Stretch:
    """Runs of one branch, one after another, that ended alike."""

    latest: Run
    began_at: float
    count: int = 1


@dataclass(frozen=True)
class RunChangelog:
    part: Part
    result: SyncResult
    """The run's, as if it had done only this part."""
    commits: int | None = None


def stretches(runs: list[Run]) -> list[Stretch]:
    """Group consecutive runs that ended alike. Runs and groups both come newest first."""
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


def changelogs_of(result: SyncResult) -> list[RunChangelog]:
    """What the run landed, then what it left proposed. It may have done both."""
    if not result.upstream_commit:
        return []
    if not result.before:
        part: Part = "landed" if result.fork else "watched"
        return [RunChangelog(part, result, result.new_commits)] if result.new_commits else []
    if result.outcome is Outcome.SYNCED:
        return [RunChangelog("landed", result, result.new_commits)] if result.new_commits else []
    found = []
    if result.landed and result.merged_after and result.merged_after != result.merged_before:
        landed = replace(result, upstream_commit=result.merged_after[0])
        found.append(RunChangelog("landed", landed, result.landed_commits))
        result = replace(result, before=result.after, merged_before=result.merged_after)
    if result.new_commits and result.outcome in _NOT_LANDED:
        found.append(RunChangelog("proposed", result, result.new_commits))
    return found


def run_id(parameter: str) -> int | None:
    """Read a run's id from the query. None unless it is a number that the database could hold."""
    number = request.args.get(parameter, type=int)
    return number if number is not None and 0 < number < _LARGEST_ID else None


def _gist(result: SyncResult) -> tuple[object, ...]:
    commits = (result.before, result.after, result.upstream_commit)
    return result.outcome, result.reason, result.warnings, commits
