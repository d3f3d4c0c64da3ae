"""Reads the check runs, statuses and workflows of one commit on GitHub."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property

from mirrorbot.forges.api import Forbidden
from mirrorbot.forges.checks import CheckResult, status_of
from mirrorbot.forges.reply import Json
from mirrorbot.forges.repository_api import HIDDEN, RepositoryApi

NOT_SHOWN = CheckResult("a check that GitHub does not show to this token", "pending")
# A workflow gets its first job within seconds, but a suite can stay queued and empty for ever.
_LONGEST_EMPTY_SUITE = timedelta(minutes=15)


class CommitChecks:
    """One look at a commit. Each part is requested when it is first needed."""

    def __init__(self, repository: RepositoryApi, commit: str) -> None:
        self._repository = repository
        self._commit = commit
        self.some_are_hidden = False
        """The token was refused a part of `results`, which must not read as green."""

    @property
    def exist(self) -> bool:
        return bool(self._runs or self._statuses)

    @property
    def results(self) -> list[CheckResult]:
        """The statuses, and the check runs that no rerun has replaced."""
        runs = [run for run in self._runs if not self._is_replaced(run)]
        return [
            *(CheckResult(run["name"], status_of(_state(run))) for run in runs),
            *(CheckResult(each["context"], status_of(each["state"])) for each in self._statuses),
        ]

    @property
    def replaced_failures(self) -> dict[str, str]:
        """The conclusion of each failed run that was replaced, by name. GitHub may count it yet."""
        failed = (run for run in self._runs if status_of(_state(run)) == "failing")
        return {run["name"]: _state(run) for run in failed if self._is_replaced(run)}

    def workflows_without_runs(self) -> Iterator[CheckResult]:
        """Yield what check runs cannot show: jobs yet to start, and workflows that never did."""
        for suite in self._suites:
            if suite["status"] != "completed":
                if not _is_abandoned(suite):
                    yield CheckResult("a workflow with jobs still to start", "pending")
            elif _ended_empty(suite, "failure", "startup_failure", "timed_out"):
                path = self._workflow_runs.get(suite["id"], {}).get("path")
                name = (
                    f"{path}, which could not start" if path else "a workflow that could not start"
                )
                yield CheckResult(name, "failing")

    @property
    def await_approval(self) -> bool:
        """Whether workflows wait for a person's approval, as those of a GITHUB_TOKEN's PR do."""
        return any(_ended_empty(suite, "action_required") for suite in self._suites)

    def _is_replaced(self, run: Json) -> bool:
        return any(self._replaces(other, run) for other in self._runs_by_name[run["name"]])

    def _replaces(self, new: Json, old: Json) -> bool:
        """Whether `new` is a rerun of `old`, rather than another workflow's job of that name."""
        if _id_of(new, "app") != _id_of(old, "app"):
            return False
        # Labelling or editing a pull request can start a workflow again, cancelling its first run.
        if _state(old) == "cancelled":
            return _state(new) != "cancelled"
        # A run that skipped the job has not mended it.
        if new["id"] <= old["id"] or _state(new) in (_state(old), "skipped"):
            return False
        suites = _id_of(new, "check_suite"), _id_of(old, "check_suite")
        if suites[0] != suites[1] and _is_actions(new):
            first, second = (self._workflow_runs.get(suite) for suite in suites)
            if first and second:
                return all(first[key] == second[key] for key in ("workflow_id", "event"))
        # Jobs that ran side by side are two jobs.
        started, ended = new.get("started_at"), old.get("completed_at")
        return old["status"] == "completed" and not (started and ended and started < ended)

    @cached_property
    def _runs(self) -> list[Json]:
        return self._list("check-runs", "check_runs")

    @cached_property
    def _runs_by_name(self) -> dict[str, list[Json]]:
        by_name: dict[str, list[Json]] = {}
        for run in self._runs:
            by_name.setdefault(run["name"], []).append(run)
        return by_name

    @cached_property
    def _statuses(self) -> list[Json]:
        # The combined `state` is no use: it is "pending" when there are no statuses at all.
        return self._list("status", "statuses")

    @cached_property
    def _suites(self) -> list[Json]:
        path = f"/commits/{self._commit}/check-suites"
        # Other Apps get a suite for every push, and it stays queued if they never use it.
        return list(
            filter(_is_actions, self._repository.pages(path, "check_suites", tolerate=HIDDEN))
        )

    @cached_property
    def _workflow_runs(self) -> dict[int | None, Json]:
        """The runs of Actions by their check suite; none without `actions=read`."""
        runs = self._repository.pages(
            "/actions/runs", "workflow_runs", tolerate=HIDDEN, head_sha=self._commit
        )
        return {run["check_suite_id"]: run for run in runs if "check_suite_id" in run}

    def _list(self, kind: str, key: str) -> list[Json]:
        try:
            return list(
                self._repository.pages(f"/commits/{self._commit}/{kind}", key, tolerate=(404,))
            )
        except Forbidden:
            self.some_are_hidden = True
            return []


def _state(run: Json) -> str:
    return str(run["conclusion"]) if run["status"] == "completed" else "pending"


def _id_of(run: Json, part: str) -> int | None:
    return int(run[part]["id"]) if run.get(part) else None


def _is_actions(run_or_suite: Json) -> bool:
    return (run_or_suite.get("app") or {}).get("slug") == "github-actions"


def _ended_empty(suite: Json, *conclusions: str) -> bool:
    return suite["conclusion"] in conclusions and not suite["latest_check_runs_count"]


def _is_abandoned(suite: Json) -> bool:
    if suite["status"] != "queued" or suite["latest_check_runs_count"]:
        return False
    created = suite["created_at"]
    return not created or datetime.now(UTC) - datetime.fromisoformat(created) > _LONGEST_EMPTY_SUITE
