"""One repository on Gitea or Forgejo."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from mirrorbot.errors import MirrorbotError, NeedsPerson, TryLater
from mirrorbot.forges.api import NoAnswer, NotFound
from mirrorbot.forges.gitea.readiness import is_behind, read_checks, read_readiness
from mirrorbot.forges.protocol import CannotSign, LandingStyle, PullRequest, Readiness
from mirrorbot.forges.reply import Json, Reply
from mirrorbot.forges.repository_api import HIDDEN, REFUSED
from mirrorbot.forges.rest_forge import RECENT_PROPOSALS, RestForge, read_pull_request

# A draft is a title with one of these in front.
_DRAFT_PREFIX = re.compile(r"(WIP:|\[WIP\]:?)\s*", re.IGNORECASE)
# The list of pull requests cannot be filtered by head, so the search has to end somewhere.
_CLOSED_SEARCHED = 200
# For some seconds after each push Gitea refuses to merge, so without these nothing would land.
_PAUSES = (0, 0.25, 0.25, 0.5, 0.5, 0.5, 1, 1, 1, 1, 2, 2)
_LABEL_COLOUR = "#ededed"


class GiteaForge(RestForge):
    def _network(self, repository: Json) -> None:
        """Name no network, since each fork has objects of its own."""

    def _read(self, data: Json) -> PullRequest:
        pull = read_pull_request(data)
        prefix = _draft_prefix(pull.title)
        return replace(
            pull, title=pull.title.removeprefix(prefix), draft=pull.draft or bool(prefix)
        )

    def _proposals(self, head: str, base: str) -> list[Json]:
        try:
            return self._list(head, base)
        except NotFound:
            details = self._details()
            if details.get("empty"):  # As a new repository is for a moment after its first push.
                return []
            if not details["has_pull_requests"]:
                raise self._switched_off() from None
            return self._list(head, base)  # That moment may have just ended.

    def _list(self, head: str, base: str) -> list[Json]:
        pages = self._repository.pages
        closed = pages("/pulls", state="closed", base_branch=base, sort="recentupdate")
        ours = (p for p in islice(closed, _CLOSED_SEARCHED) if self._is_proposal(p, head, base))
        # Open ones come first, so one that closes meanwhile is seen twice rather than never.
        return [*pages("/pulls", state="open", base_branch=base), *islice(ours, RECENT_PROPOSALS)]

    def open_pull_request(
        self, head: str, base: str, title: str, body: str, *, draft: bool
    ) -> PullRequest:
        return self._open(head, base, title=f"WIP: {title}" if draft else title, body=body)

    def edit_pull_request(self, number: int, title: str, body: str) -> None:
        path = f"/pulls/{number}"
        prefix = _draft_prefix(self._repository.get(path)["title"])
        self._repository.write("PATCH", path, {"title": prefix + title, "body": body})

    def _change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> list[str]:
        write, path = self._repository.write, f"/issues/{number}/labels"
        warnings = []
        # A label that does not exist yet is dropped without a word.
        for name in self._attach(path, add):
            label = {"name": name, "color": _LABEL_COLOUR}
            reply = write("POST", "/labels", label, tolerate=REFUSED)
            if not reply.ok or self._attach(path, [name]):
                warnings.append(f"Could not add the label {name}: {reply.complaint}.")
        for label in self._repository.get(path) if remove else ():
            if (name := label["name"]) in remove:
                reply = write("DELETE", f"{path}/{label['id']}", tolerate=REFUSED)
                if not reply.ok:
                    warnings.append(f"Could not remove the label {name}: {reply.complaint}.")
        return warnings

    def _attach(self, path: str, names: Sequence[str]) -> list[str]:
        """Add labels, and return those that did not stick."""
        if not names:
            return []
        reply = self._repository.write("POST", path, {"labels": list(names)}, tolerate=REFUSED)
        attached = {label["name"] for label in reply.data} if reply.ok else set()
        return [name for name in names if name not in attached]

    def _assign(self, number: int, names: Sequence[str]) -> list[Json]:
        # An edit replaces all assignees, and one unknown name makes it fail half way.
        path = f"/pulls/{number}"
        current = self._repository.get(path)["assignees"] or []
        wanted = {name.lower() for name in names}
        eligible = self._repository.get("/assignees", tolerate=HIDDEN) or ()
        added = [person for person in eligible if person["login"].lower() in wanted]
        if not added:
            return current
        logins = sorted({person["login"] for person in current + added})
        reply = self._repository.write("PATCH", path, {"assignees": logins}, tolerate=REFUSED)
        return current + added if reply.ok else current

    def readiness(
        self,
        pull_request: PullRequest,
        commit: str,
        base: str,
        *,
        has_workflows: bool,
        looks_for_ci: bool = True,
    ) -> Readiness:
        number, earlier = pull_request.number, self._earlier_commits
        return read_readiness(self._repository, number, commit, base, has_workflows, earlier)

    def outlook(self, head: str, base: str) -> None:
        return None

    def checks(self, commit: str, base: str) -> Readiness:
        return read_checks(self._repository, commit, self._repository.get(f"/branches/{base}"))

    def land(
        self,
        pull_request: PullRequest,
        commit: str,
        base: str,
        style: LandingStyle,
        title: str,
        message: str,
    ) -> str:
        body = {
            "Do": "fast-forward-only" if style == "fast-forward" else style,
            "head_commit_id": commit,
            "MergeTitleField": title,
            "MergeMessageField": message,
        }
        try:
            for pause in _PAUSES:
                time.sleep(pause)
                if tip := self._try_landing(pull_request.number, commit, base, body):
                    return tip
        except NoAnswer:
            # Gitea answers a fast-forward that is none with a bare 500.
            if style == "fast-forward" and is_behind(self._repository, commit, base):
                raise self._moved(base) from None
            raise
        raise self._not_mergeable_yet(pull_request.number)

    def _try_landing(self, number: int, commit: str, base: str, body: Json) -> str | None:
        """Merge and return the new tip, or None while the server is still checking."""
        pull = self._repository.get(f"/pulls/{number}")
        if pull["head"]["sha"] != commit:
            raise self._moved("The proposal")
        if pull["merged"]:
            return str(pull["merge_commit_sha"])
        if pull["state"] != "open":
            raise TryLater(f"#{number} was closed meanwhile; the next run looks again.")
        if not pull["mergeable"] and not self._read(pull).draft:
            return None
        reply = self._merge("POST", number, commit, body)
        if isinstance(reply, str):
            return reply
        if reply.ok and body["Do"] == "fast-forward-only":
            return commit
        if reply.ok:
            return str(self._repository.get(f"/pulls/{number}")["merge_commit_sha"])
        if reply.says("try again later", "already merged"):
            return None
        if reply.says("behind the base branch"):
            if is_behind(self._repository, commit, base):
                raise self._outdated(number, base)
            return None  # The server's count is still that of the previous head.
        raise self._landing_refusal(number, base, body["Do"], reply)

    def _landing_refusal(self, number: int, base: str, style: str, reply: Reply) -> MirrorbotError:
        if reply.status == 409 and not reply.says("rejected"):
            return self._moved("The proposal" if reply.says("head out of date") else base)
        if reply.status in (403, 404):
            return self._repository.refusal("POST", f"/pulls/{number}/merge", reply)
        if reply.says("wont sign"):
            return CannotSign(
                f"{base} requires signed commits, and the server will not sign "
                f"({reply.complaint}). Give the server a signing key, or set `signing_key` and let "
                f"the bot push to {base}."
            )
        if reply.says("unverified commit"):
            return NeedsPerson(
                f"{base} requires signed commits, and the server cannot verify one of the "
                "proposal's. Set `signing_key` to a key that it knows, and use `squash` or "
                "`rebase` if upstream does not sign."
            )
        return NeedsPerson(
            f"The rules for {base} refuse `{style}`: {reply.complaint}. Merge the pull "
            "request yourself, choose another method, or change the repository's settings."
        )

    def advance_branch(self, branch: str, commit: str) -> bool:
        return False


def _draft_prefix(title: str) -> str:
    return match[0] if (match := _DRAFT_PREFIX.match(title)) else ""
