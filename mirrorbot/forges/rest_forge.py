"""The part of the protocol that GitHub and Gitea serve with the same requests and shapes."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mirrorbot.errors import MirrorbotError, TryLater
from mirrorbot.forges.api import Api, NoAnswer
from mirrorbot.forges.protocol import Outdated, PullRequest, RepositoryFacts
from mirrorbot.forges.reply import Json, Reply
from mirrorbot.forges.repository_api import REFUSED, RepositoryApi

RECENT_PROPOSALS = 5
_SECONDS_NEW = 10
_HIDDEN_TEAM = "the token cannot see teams; give it the organisation permission `members=read`"


@contextmanager
def _expecting_a_forge() -> Iterator[None]:
    """Explain a reply of the wrong shape, as a run's first request gets at a wrong address."""
    try:
        yield
    except (LookupError, TypeError) as error:
        raise MirrorbotError(
            "The server's reply is not what a forge sends. Check the host's `kind` and API address."
        ) from error


class RestForge(ABC):
    def __init__(self, api: Api, full_name: str) -> None:
        self._repository = RepositoryApi(api, full_name)
        # A forge object lasts for one run, and remembers only what saves that run a request.
        self._facts: RepositoryFacts | None = None
        self._listed: dict[tuple[str, str], list[PullRequest]] = {}
        self._opened: tuple[Json, float] | None = None

    @abstractmethod
    def _proposals(self, head: str, base: str) -> list[Json]:
        """List at least the open and the recent pull requests between these branches."""

    @abstractmethod
    def _change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> list[str]:
        """Add and remove labels, and return warnings."""

    @abstractmethod
    def _assign(self, number: int, names: Sequence[str]) -> list[Json]:
        """Assign people, and return those who are assigned afterwards."""

    @abstractmethod
    def _network(self, repository: Json) -> str | None: ...

    def _details(self) -> Json:
        return self._repository.get("")

    def _read(self, data: Json) -> PullRequest:
        return read_pull_request(data)

    @_expecting_a_forge()
    def describe(self) -> RepositoryFacts:
        if self._facts is None:
            data, site = self._details(), self._repository.api.site
            if data["full_name"].lower() != self._repository.name.lower():
                raise MirrorbotError(
                    f"{self._repository.name} has moved to {site.address_of(data['full_name'])}. "
                    "Use the new name."
                )
            parent = data.get("parent")
            self._facts = RepositoryFacts(
                full_name=data["full_name"],
                default_branch=data["default_branch"],
                private=bool(data.get("private")),
                archived=bool(data.get("archived")),
                parent=site.address_of(parent["full_name"]) if parent else None,
                network=self._network(data),
            )
        return self._facts

    @_expecting_a_forge()
    def pull_requests(self, head: str, base: str) -> list[PullRequest]:
        pulls = {
            data["number"]: self._read(data)
            for data in self._proposals(head, base)
            if self._is_proposal(data, head, base)
        }
        ordered = sorted(pulls.values(), key=lambda pull: (pull.state != "open", -pull.number))
        self._listed[head, base] = ordered[: 1 + RECENT_PROPOSALS]
        return self._listed[head, base]

    def _earlier_commits(self, head: str, base: str, base_tip: str) -> Iterator[str]:
        """Yield two commits on which any CI would leave results; one may have skipped it."""
        yield base_tip
        yield from [commit for commit in self._merged_heads(head, base) if commit != base_tip][:1]

    def _merged_heads(self, head: str, base: str) -> list[str]:
        """List the heads of the latest merged proposals, newest first."""
        listed = self._listed.get((head, base))
        pulls = self.pull_requests(head, base) if listed is None else listed
        return [pull.head_commit for pull in pulls if pull.state == "merged"]

    def close_pull_request(self, number: int) -> None:
        path = f"/pulls/{number}"
        if self._repository.get(path)["state"] != "open":
            return
        reply = self._repository.write("PATCH", path, {"state": "closed"}, tolerate=REFUSED)
        # The forge may have noticed the merge in between.
        if not reply.ok and self._repository.get(path)["state"] == "open":
            raise self._repository.refusal("PATCH", path, reply)

    def decorate(
        self,
        number: int,
        *,
        labels: Sequence[str] = (),
        remove_labels: Sequence[str] = (),
        assignees: Sequence[str] = (),
        reviewers: Sequence[str] = (),
        lock: bool = False,
    ) -> list[str]:
        write = self._repository.write

        def ask(names: Sequence[str]) -> Reply:
            body = {
                "reviewers": [name for name in names if "/" not in name],
                "team_reviewers": [name.partition("/")[2] for name in names if "/" in name],
            }
            return write("POST", f"/pulls/{number}/requested_reviewers", body, tolerate=REFUSED)

        warnings = self._change_labels(number, labels, remove_labels)
        if assignees:
            assigned = {person["login"].lower() for person in self._assign(number, assignees)}
            warnings += [
                f"Could not add the assignee {name}: check the name, and that both they and the "
                "token have write access."
                for name in assignees
                if name.lower() not in assigned
            ]
        warnings += add_each("reviewer", reviewers, ask)
        if lock and not (reply := write("PUT", f"/issues/{number}/lock", {}, tolerate=REFUSED)).ok:
            warnings.append(f"Could not lock the pull request: {reply.complaint}.")
        return warnings

    def _open(self, head: str, base: str, **fields: object) -> PullRequest:
        body = {"head": head, "base": base, **fields}
        failure: MirrorbotError
        try:
            reply = self._repository.write("POST", "/pulls", body, tolerate=(409, 422))
        except NoAnswer as error:
            failure = error
        else:
            if reply.ok:
                self._opened = reply.data, time.monotonic()
                return self._read(reply.data)
            failure = self._repository.refusal("POST", "/pulls", reply)
            if not reply.says("already exists"):
                raise failure
        for pull in self.pull_requests(head, base):
            if pull.state == "open":
                return pull
        raise failure

    def _just_opened(self, number: int, commit: str) -> Json:
        """Return the reply that opened this pull request at this commit seconds ago, or None."""
        if not self._opened:
            return None
        pull, at = self._opened
        is_same = (pull["number"], pull["head"]["sha"]) == (number, commit)
        return pull if is_same and time.monotonic() - at < _SECONDS_NEW else None

    def _merge(self, verb: str, number: int, commit: str, body: Json) -> Reply | str:
        """Ask for a merge. If the reply is lost but it happened, return the commit it made."""
        self._listed.clear()
        try:
            return self._repository.write(verb, f"/pulls/{number}/merge", body, tolerate=REFUSED)
        except NoAnswer:
            if landed := self._landed_as(number, commit):
                return landed
            raise

    def _landed_as(self, number: int, commit: str) -> str | None:
        pull = read_pull_request(self._repository.get(f"/pulls/{number}"))
        return pull.merge_commit if pull.head_commit == commit else None

    def _switched_off(self) -> MirrorbotError:
        return MirrorbotError(
            f"Pull requests are switched off in {self._repository.name}. Enable them in its "
            "settings, or sync with --no-pull-request (`pull_request: false` in the config)."
        )

    def _moved(self, what: str) -> TryLater:
        return TryLater(f"{what} moved while it was being checked; the next run looks again.")

    def _outdated(self, number: int, base: str) -> Outdated:
        return Outdated(f"#{number} must be up to date with {base}, as branch protection requires.")

    def _not_mergeable_yet(self, number: int) -> TryLater:
        product = self._repository.api.product
        return TryLater(
            f"{product} does not find #{number} mergeable yet; the next run looks again."
        )

    def _is_proposal(self, pull: Json, head: str, base: str) -> bool:
        """Whether it joins these two branches, rather than coming from a stranger's fork."""
        source, target = pull["head"], pull["base"]
        names = {(side.get("repo") or {}).get("full_name") for side in (source, target)}
        # Gitea keeps a deleted branch's name only in `label`.
        named = head in (source["ref"], source.get("label"))
        return named and target["ref"] == base and len(names) == 1


def read_pull_request(data: Json) -> PullRequest:
    merged = bool(data.get("merged_at") or data.get("merged"))
    return PullRequest(
        number=data["number"],
        url=data["html_url"],
        state="merged" if merged else data["state"],
        title=data["title"],
        body=data.get("body") or "",
        head_commit=data["head"]["sha"],
        # Until it is merged, GitHub puts a trial merge here.
        merge_commit=data.get("merge_commit_sha") if merged else None,
        draft=bool(data.get("draft")),
        labels=frozenset(label["name"] for label in data.get("labels") or ()),
    )


def add_each(what: str, names: Sequence[str], add: Callable[[Sequence[str]], Reply]) -> list[str]:
    """Add names and return warnings. One bad name fails them all, so they then go one by one."""
    if not names or (reply := add(names)).ok:
        return []
    if len(names) == 1 or reply.status == 403:
        is_hidden_team = reply.says("could not resolve to a node")
        why = _HIDDEN_TEAM if is_hidden_team else reply.complaint
        return [f"Could not add the {what} {name}: {why}." for name in names]
    return [warning for name in names for warning in add_each(what, [name], add)]
