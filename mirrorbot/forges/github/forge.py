"""One repository on GitHub."""

from collections.abc import Sequence

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited, ShutOut, TryLater
from mirrorbot.forges.api import Json, NoAnswer, Reply
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.readiness import read_readiness, rules_for
from mirrorbot.forges.protocol import LandingStyle, PullRequest, Readiness
from mirrorbot.forges.repository_api import REFUSED, RepositoryApi
from mirrorbot.forges.rest_forge import RestForge, add_each

_LISTED = 10
_UNFINISHED = tuple(
    f"{verb} {state}" for verb in ("is", "are") for state in ("in progress", "pending", "queued")
)


class GitHubForge(RestForge):
    def _details(self) -> Json:
        try:
            return super()._details()
        except ShutOut as refusal:
            # No policy applies to an anonymous reader of a public repository.
            api = self._repository.api
            anonymous = GitHubApi(api.site, None, timeout=api.timeout)
            try:
                return RepositoryApi(anonymous, self._repository.name).get("")
            except RateLimited as limit:
                message = f"{refusal} The limit for reading it without a token is used up."
                raise RateLimited(message, limit.retry_at) from None
            except MirrorbotError:
                raise refusal from None

    def _network(self, repository: Json) -> str:
        root = repository.get("source") or repository.get("parent") or repository
        return f"{self._repository.api.site.url}/{root['full_name']}"

    def _proposals(self, head: str, base: str) -> list[Json]:
        owner = self._repository.name.partition("/")[0]

        def newest(state: str) -> list[Json]:
            query = {"state": state, "head": f"{owner}:{head}", "base": base}
            return list(self._repository.get("/pulls", tolerate=(), per_page=_LISTED, **query))

        listed = newest("all")
        if len(listed) == _LISTED and all(pull["state"] != "open" for pull in listed):
            listed += newest("open")  # Someone may have reopened an old one.
        return listed

    def open_pull_request(
        self, head: str, base: str, title: str, body: str, *, draft: bool
    ) -> PullRequest:
        return self._open(
            head, base, title=title, body=body, draft=draft, maintainer_can_modify=False
        )

    def edit_pull_request(self, number: int, title: str, body: str) -> None:
        self._repository.write("PATCH", f"/pulls/{number}", {"title": title, "body": body})

    def _change_labels(self, number: int, add: Sequence[str], remove: Sequence[str]) -> list[str]:
        write, path = self._repository.write, f"/issues/{number}/labels"

        def attach(names: Sequence[str]) -> Reply:
            return write("POST", path, {"labels": list(names)}, tolerate=REFUSED)

        warnings = add_each("label", add, attach)
        for name in remove:
            reply = write("DELETE", f"{path}/", item=name, tolerate=REFUSED)
            if not reply.ok and reply.status != 404:
                warnings.append(f"Could not remove the label {name}: {reply.complaint}.")
        return warnings

    def _assign(self, number: int, names: Sequence[str]) -> list[Json]:
        path, body = f"/issues/{number}/assignees", {"assignees": list(names)}
        reply = self._repository.write("POST", path, body, tolerate=REFUSED)
        return list(reply.data.get("assignees") or ()) if reply.ok else []

    def readiness(
        self, pull_request: PullRequest, commit: str, base: str, *, has_workflows: bool
    ) -> Readiness:
        return read_readiness(self, self._repository, pull_request, commit, base, has_workflows)

    def land(
        self,
        pull_request: PullRequest,
        commit: str,
        base: str,
        style: LandingStyle,
        title: str,
        message: str,
    ) -> str:
        number = pull_request.number
        if style == "fast-forward":
            return self._fast_forward(number, commit, base)
        body = {"sha": commit, "merge_method": style}
        if style != "rebase":
            body |= {"commit_title": title, "commit_message": message}
        reply = self._merge("PUT", number, commit, body)
        if isinstance(reply, str):
            return reply
        if reply.ok:
            return str(reply.data["sha"])
        if reply.says("merge queue"):
            return self._enqueue(number, commit, base, style)
        if reply.status == 409 or reply.says("base branch was modified"):
            raise self._moved("The proposal" if reply.status == 409 else base)
        if reply.says("not mergeable", "already in progress", "merge conflict"):
            if landed := self._landed_as(number, commit):
                return landed
            raise self._not_mergeable_yet(number)
        raise self._landing_refusal("PUT", f"/pulls/{number}/merge", reply, base)

    def _fast_forward(self, number: int, commit: str, base: str) -> str:
        head = self._repository.get(f"/pulls/{number}")["head"]
        # The pull request may lag behind our own push; the branch does not.
        if head["sha"] != commit and self._tip(head["ref"]) != commit:
            raise self._moved("The proposal")
        try:
            reply = self._move_branch(base, commit)
        except NoAnswer:
            if self._tip(base) != commit:
                raise
            return commit
        if reply.ok:
            return commit
        if reply.says("not a fast forward", "not a fast-forward", "cannot lock"):
            raise self._moved(base)
        if reply.status == 404:
            raise MirrorbotError(
                f"GitHub would not move {base} in {self._repository.name}. Give the token "
                "`contents=write` and, since upstream may change workflows, the `workflows` "
                "permission."
            )
        raise self._landing_refusal("PATCH", f"/git/refs/heads/{base}", reply, base)

    def _enqueue(self, number: int, commit: str, base: str, style: LandingStyle) -> str:
        queue = rules_for(self._repository, base).get("merge_queue")
        # The queue lands in its own way, and a squash in place of a merge loses upstream's commits.
        if not queue or queue[0]["merge_method"].lower() != style:
            raise NeedsPerson(
                f"{base} has a merge queue that is not known to {style}. Add #{number} to the "
                "queue yourself, or give the mirror the method that the queue's ruleset names."
            )
        path, body = f"/pulls/{number}/merge-async", {"sha": commit, "merge_action": "merge_queue"}
        reply = self._repository.write("PUT", path, body, tolerate=REFUSED)
        status = reply.data.get("status") if isinstance(reply.data, dict) else None
        if status == "merged":
            return str(reply.data["details"]["sha"])
        if status in ("pending", "enqueued"):
            raise TryLater(f"#{number} is in the merge queue of {base}.")
        raise NeedsPerson(f"The merge queue of {base} did not take #{number}. Add it yourself.")

    def _landing_refusal(self, verb: str, path: str, reply: Reply, base: str) -> MirrorbotError:
        if reply.says(*_UNFINISHED):
            return TryLater(f"{reply.complaint}; the next run looks again.")
        if reply.status in (403, 404) and not reply.says("protected branch", "rule violation"):
            return self._repository.refusal(verb, path, reply)
        return NeedsPerson(
            f"GitHub's rules for {base} refuse the landing: {reply.complaint}. Merge the pull "
            "request yourself, choose another method, or let mirrorbot bypass the rule."
        )

    def advance_branch(self, branch: str, commit: str) -> bool:
        reply = self._move_branch(branch, commit)
        if reply.says("reference does not exist"):
            body = {"ref": f"refs/heads/{branch}", "sha": commit}
            reply = self._repository.write("POST", "/git/refs", body, tolerate=REFUSED)
        return reply.ok

    def _tip(self, branch: str) -> str | None:
        ref = self._repository.get(f"/git/ref/heads/{branch}", tolerate=(404,))
        return str(ref["object"]["sha"]) if ref else None

    def _move_branch(self, branch: str, commit: str) -> Reply:
        body = {"sha": commit, "force": False}
        return self._repository.write("PATCH", f"/git/refs/heads/{branch}", body, tolerate=REFUSED)
