"""What each of GitHub's events asks for. A payload only ever chooses among known mirrors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mirrorbot.results import Outcome
from mirrorbot.service.web.overview import Overview, Row
from mirrorbot.settings.files import CONFIG_PATHS
from mirrorbot.sync.selection import follows, release_tag
from mirrorbot.sync.stored.markers import PROPOSAL_PREFIX

Payload = Mapping[str, Any]

_PULL_REQUEST_ACTIONS = ("closed", "reopened", "unlabeled", "ready_for_review", "dequeued")


@dataclass(frozen=True)
class Work:
    mirrors: frozenset[str] = frozenset()
    accounts: tuple[str | None, ...] = ()
    """Whose forks and configs to read again. None stands for everyone."""


@dataclass(frozen=True)
class Event:
    payload: Payload
    overview: Callable[[], Overview]
    """Reads the store, so it is called only once the event is known to matter."""

    @property
    def owner(self) -> str:
        return str(self.payload["repository"]["full_name"]).partition("/")[0]

    @property
    def spellings(self) -> list[str]:
        return [self.payload["repository"][key] for key in ("full_name", "html_url", "ssh_url")]

    def forks(self) -> list[Row]:
        return self.overview().with_fork(self.spellings)

    def followers(self) -> list[Row]:
        return self.overview().with_upstream(self.spellings)


def _installation_changed(event: Event) -> Work:
    return Work(accounts=((event.payload["installation"].get("account") or {}).get("login"),))


def _account_renamed(_: Event) -> Work:
    return Work(accounts=(None,))


def _repository_changed(event: Event) -> Work:
    return Work(accounts=(None if event.payload["action"] == "transferred" else event.owner,))


def _pushed(event: Event) -> Work:
    rows = [*_followers_of_push(event), *_forks_of_push(event)]
    return Work(_names(rows), (event.owner,) if _may_change_config(event.payload) else ())


def _followers_of_push(event: Event) -> Iterator[Row]:
    """The mirrors that follow the pushed ref. Our own pushes count, as mirrors may be chained."""
    ref, default = event.payload["ref"], event.payload["repository"]["default_branch"]
    return (row for row in event.followers() if follows(row.mirror, ref, default))


def _forks_of_push(event: Event) -> Iterator[Row]:
    push = event.payload
    by_a_bot = (push.get("sender") or {}).get("type") == "Bot"
    pushed = push["ref"].removeprefix("refs/heads/").removeprefix(PROPOSAL_PREFIX)
    for row in event.forks():
        branch = row.branch or push["repository"]["default_branch"]
        result = row.state and row.state.result
        tips = {
            f"refs/heads/{branch}": result and result.after,
            f"refs/heads/{PROPOSAL_PREFIX}{branch}": result and result.proposal_commit,
        }
        # A bot's push of the very commit that our last run left there is our own.
        is_ours = by_a_bot and push["after"] == tips.get(push["ref"])
        # A person may be finishing a release that has no row yet.
        is_a_release = not by_a_bot and release_tag(row.mirror, pushed.removesuffix("-unfinished"))
        if is_a_release or (push["ref"] in tips and not is_ours):
            yield row


def _may_change_config(push: Payload) -> bool:
    if push["ref"] != f"refs/heads/{push['repository']['default_branch']}":
        return False
    paths = (
        path
        for commit in push["commits"]
        for change in ("added", "modified", "removed")
        for path in commit.get(change, ())
    )
    # A forced push does not list what it took away.
    return bool(push["forced"]) or any(path in CONFIG_PATHS for path in paths)


def _check_run_changed(event: Event) -> Work:
    return _suite_changed(event, event.payload["check_run"]["check_suite"])


def _check_suite_changed(event: Event) -> Work:
    return _suite_changed(event, event.payload["check_suite"])


def _suite_changed(event: Event, suite: Payload) -> Work:
    if event.payload.get("action") != "completed":
        return Work()
    return _check_finished(event, [suite["head_branch"]] if suite.get("head_branch") else [])


def _status_changed(event: Event) -> Work:
    if event.payload["state"] == "pending":
        return Work()
    return _check_finished(event, [branch["name"] for branch in event.payload["branches"]])


def _check_finished(event: Event, branches: list[str]) -> Work:
    if branches:
        return _proposals_changed(event, branches)
    # GitHub could not name the branch, so it may be any proposal that checks hold up.
    held_up = (Outcome.WAITING, Outcome.HELD)
    return Work(_names([row for row in event.forks() if row.outcome in held_up]))


def _pull_request_changed(event: Event) -> Work:
    if event.payload["action"] not in _PULL_REQUEST_ACTIONS:
        return Work()
    return _pull_request_matters(event)


def _pull_request_matters(event: Event) -> Work:
    head = event.payload["pull_request"]["head"]
    # Anyone can open a pull request from a branch of that name in a fork of their own.
    if (head["repo"] or {}).get("id") != event.payload["repository"]["id"]:
        return Work()
    return _proposals_changed(event, [head["ref"]])


def _proposals_changed(event: Event, branches: list[str]) -> Work:
    targets = {b.removeprefix(PROPOSAL_PREFIX) for b in branches if b.startswith(PROPOSAL_PREFIX)}
    if not targets:
        return Work()
    return Work(_names([row for row in event.forks() if not row.branch or row.branch in targets]))


def _names(rows: list[Row]) -> frozenset[str]:
    return frozenset(row.name for row in rows if row.is_scheduled)


HANDLERS: dict[str, Callable[[Event], Work]] = {
    "installation": _installation_changed,
    "installation_repositories": _installation_changed,
    "installation_target": _account_renamed,
    "repository": _repository_changed,
    "push": _pushed,
    "check_run": _check_run_changed,
    "check_suite": _check_suite_changed,
    "status": _status_changed,
    "pull_request": _pull_request_changed,
    "pull_request_review": _pull_request_matters,
}
