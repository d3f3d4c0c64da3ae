"""The part of the protocol that GitHub and Gitea serve with the same requests and shapes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from urllib.parse import quote

from mirrorbot.errors import MirrorbotError, TryLater
from mirrorbot.forges.api import Api, Json, NoAnswer, Reply
from mirrorbot.forges.protocol import PullRequest, RepositoryFacts

HIDDEN = (403, 404)
"""How a forge answers for a feature that is off, or that this token may not see."""
REFUSED = (400, 403, 404, 405, 409, 410, 422)
RECENT_PROPOSALS = 5


class RepositoryApi:
    """An API's paths below one repository."""

    def __init__(self, api: Api, full_name: str) -> None:
        self.api = api
        self.name = full_name
        self._root = f"/repos/{full_name}"

    def get(self, path: str, *, tolerate: Container[int] = (), **query: object) -> Json:
        """None for a tolerated refusal."""
        url = self._root + quote(path)
        reply = self.api.call("GET", url, subject=self.name, query=query, tolerate=tolerate)
        return reply.data if reply.ok else None

    def pages(
        self, path: str, key: str | None = None, *, tolerate: Container[int] = (), **query: object
    ) -> Iterator[Json]:
        url = self._root + quote(path)
        return self.api.pages(url, subject=self.name, key=key, query=query, tolerate=tolerate)

    def write(
        self,
        verb: str,
        path: str,
        body: Json = None,
        *,
        tolerate: Container[int] = (),
        item: str = "",
    ) -> Reply:
        """`item` is a last path segment that may itself hold slashes."""
        url = self._root + quote(path) + quote(item, safe="")
        return self.api.call(verb, url, body, subject=self.name, tolerate=tolerate)

    def refusal(self, verb: str, path: str, reply: Reply) -> MirrorbotError:
        return self.api.refusal(verb, self._root + path, reply, self.name)


class RestForge(ABC):
    def __init__(self, api: Api, full_name: str) -> None:
        self._repository = RepositoryApi(api, full_name)
        self._facts: RepositoryFacts | None = None

    @abstractmethod
    def pull_requests(self, head: str, base: str) -> list[PullRequest]: ...

    @abstractmethod
    def _network(self, repository: Json) -> str | None: ...

    def describe(self) -> RepositoryFacts:
        if self._facts is None:
            data, site = self._repository.get(""), self._repository.api.site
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

    def _open(self, head: str, base: str, **fields: object) -> PullRequest:
        body = {"head": head, "base": base, **fields}
        failure: MirrorbotError
        try:
            reply = self._repository.write("POST", "/pulls", body, tolerate=(409, 422))
        except NoAnswer as error:
            failure = error
        else:
            if reply.ok:
                return read_pull_request(reply.data)
            failure = self._repository.refusal("POST", "/pulls", reply)
            if not reply.says("already exists"):
                raise failure
        for pull in self.pull_requests(head, base):
            if pull.state == "open":
                return pull
        raise failure

    def _merge(self, verb: str, number: int, commit: str, body: Json) -> Reply | str:
        """The reply or, when that was lost but the merge happened, the commit that it made."""
        try:
            return self._repository.write(verb, f"/pulls/{number}/merge", body, tolerate=REFUSED)
        except NoAnswer:
            if landed := self._landed_as(number, commit):
                return landed
            raise

    def _landed_as(self, number: int, commit: str) -> str | None:
        pull = read_pull_request(self._repository.get(f"/pulls/{number}"))
        return pull.merge_commit if pull.head_commit == commit else None

    def _moved(self, what: str) -> TryLater:
        return TryLater(f"{what} moved while it was being checked; the next run looks again.")

    def _is_proposal(self, pull: Json, head: str, base: str) -> bool:
        """Anyone may open a pull request from a branch of the same name in a fork of their own."""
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
        locked=bool(data.get("locked") or data.get("is_locked")),
        labels=frozenset(label["name"] for label in data.get("labels") or ()),
    )


def open_then_recent(pulls: Iterable[PullRequest]) -> list[PullRequest]:
    ordered = sorted(pulls, key=lambda pull: (pull.state != "open", -pull.number))
    return ordered[: 1 + RECENT_PROPOSALS]


def add_each(what: str, names: Sequence[str], add: Callable[[Sequence[str]], Reply]) -> list[str]:
    """One bad name fails a whole request, so after a refusal the names go one by one."""
    if not names or (reply := add(names)).ok:
        return []
    if len(names) == 1 or reply.status == 403:
        return [f"Could not add the {what} {name}: {reply.complaint}." for name in names]
    return [warning for name in names for warning in add_each(what, [name], add)]


def reviewer_fields(names: Sequence[str]) -> dict[str, list[str]]:
    return {
        "reviewers": [name for name in names if "/" not in name],
        "team_reviewers": [name.partition("/")[2] for name in names if "/" in name],
    }
