"""One repository on GitHub."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited, ShutOut, TryLater
from mirrorbot.forges.api import Api, NoAnswer, NotFound
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.checks import CommitChecks
from mirrorbot.forges.github.merge_queue import enqueue
from mirrorbot.forges.github.protection import BranchProtection
from mirrorbot.forges.github.readiness import (
    MERGEABLE,
    await_merge_state,
    read_checks,
    read_outlook,
    read_readiness,
    workflows_are_disabled,
)
from mirrorbot.forges.protocol import LandingStyle, PullRequest, Readiness
from mirrorbot.forges.reply import Json, Reply
from mirrorbot.forges.repository_api import REFUSED, RepositoryApi
from mirrorbot.forges.rest_forge import RestForge, add_each

_LISTED = 10
_PAUSES_UNTIL_MERGED = (0.5, 1, 2)
_UNFINISHED = tuple(
    f"{verb} {state}" for verb in ("is", "are") for state in ("in progress", "pending", "queued")
)


class GitHubForge(RestForge):
    def __init__(self, api: Api, full_name: str) -> None:
        super().__init__(api, full_name)
        self._protections: dict[str, BranchProtection] = {}
        """The look that `readiness` took, for the landing that follows it."""
        self._fast_forwarded: int | None = None
        self._earlier_checks: dict[str, CommitChecks] = {}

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

        try:
            listed = newest("all")
        except NotFound:
            if self._details().get("has_pull_requests") is False:
                raise self._switched_off() from None
            raise
        if len(listed) == _LISTED and all(pull["state"] != "open" for pull in listed):
            listed += newest("open")  # Someone may have reopened an old one.
        # Pushed before GitHub has noticed a fast-forward, the next proposal would take its place.
        for pause in _PAUSES_UNTIL_MERGED:
            if not any(
                p["state"] == "open" and p["number"] == self._fast_forwarded for p in listed
            ):
                break
            time.sleep(pause)
            listed = newest("all")
        self._fast_forwarded = None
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
        self,
        pull_request: PullRequest,
        commit: str,
        base: str,
        *,
        has_workflows: bool,
        looks_for_ci: bool = True,
    ) -> Readiness:
        self._protections[base] = protection = BranchProtection(self._repository, base)
        number = pull_request.number
        # Reading a new one again would add only GitHub's verdict on its protection.
        pull = None if protection.is_protected else self._just_opened(number, commit)
        pull = pull or self._repository.get(f"/pulls/{number}")
        found = read_readiness(self._repository, pull, commit, protection, has_workflows)
        if found.expects_checks or not looks_for_ci:
            return found
        assert found.base_tip
        earlier = self._earlier_commits(pull["head"]["ref"], base, found.base_tip)
        has_ci = (has_workflows and self._runs_workflows) or any(
            self._checks_of(other).exist for other in earlier
        )
        return replace(found, expects_checks=has_ci)

    def outlook(self, head: str, base: str) -> Readiness | None:
        merged = self._merged_heads(head, base)[:1]
        if any(self._checks_of(commit).exist for commit in merged) or self._runs_workflows:
            return read_outlook(BranchProtection(self._repository, base))
        return None

    def _checks_of(self, earlier: str) -> CommitChecks:
        return self._earlier_checks.setdefault(earlier, CommitChecks(self._repository, earlier))

    @cached_property
    def _runs_workflows(self) -> bool:
        return not workflows_are_disabled(self._repository)

    def checks(self, commit: str, base: str) -> Readiness:
        return read_checks(self._repository, commit, BranchProtection(self._repository, base))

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
        looked_at = self._protections.pop(base, None)
        protection = looked_at or BranchProtection(self._repository, base)
        is_new = looked_at and not pull_request.draft and self._just_opened(number, commit)
        if protection.queue_method:
            return enqueue(self._repository, number, commit, protection, style)
        if protection.is_protected or (style == "fast-forward" and not is_new):
            pull = self._repository.get(f"/pulls/{number}")
            if pull["merged"] and pull["head"]["sha"] == commit:
                return str(pull["merge_commit_sha"])
            self._require_landable(pull, commit, protection)
        if style == "fast-forward":
            tip = self._fast_forward(commit, base)
            self._fast_forwarded = number
            return tip
        body = {"sha": commit, "merge_method": style}
        if style != "rebase":
            body |= {"commit_title": title, "commit_message": message}
        return self._merge_or_enqueue(number, commit, protection, body)

    def _merge_or_enqueue(
        self, number: int, commit: str, protection: BranchProtection, body: dict[str, str]
    ) -> str:
        base = protection.name
        reply = self._merge("PUT", number, commit, body)
        if isinstance(reply, str):
            return reply
        if reply.ok:
            return str(reply.data["sha"])
        if reply.says("merge queue"):
            return enqueue(self._repository, number, commit, protection, body["merge_method"])
        if reply.says("out of date", "not up to date") or (
            reply.says("is expected", "are expected") and self._lacks_only_the_tip(commit, base)
        ):
            raise self._outdated(number, base)
        if reply.status == 409 or reply.says("base branch was modified"):
            raise self._moved("The proposal" if reply.status == 409 else base)
        if reply.says("not mergeable", "already in progress", "merge conflict"):
            if landed := self._landed_as(number, commit):
                return landed
            raise self._not_mergeable_yet(number)
        raise self._landing_refusal("PUT", f"/pulls/{number}/merge", reply, base)

    def _require_landable(self, pull: Json, commit: str, base: BranchProtection) -> None:
        """Make the checks that GitHub leaves out for a ref update, or for an admin's token."""
        number, head = pull["number"], pull["head"]
        # The pull request may lag behind our own push; the branch does not.
        if head["sha"] != commit and self._tip(head["ref"]) != commit:
            raise self._moved("The proposal")
        if pull["state"] != "open":
            raise TryLater(f"#{number} was closed meanwhile; the next run looks again.")
        if pull.get("draft"):
            raise NeedsPerson(f"#{number} is a draft. Mark it as ready for review.")
        if not base.is_protected:
            return
        state = await_merge_state(self._repository, pull, commit)
        if state in MERGEABLE:
            return
        if state == "behind" or (base.is_known_strict and base.is_ahead_of(commit)):
            raise self._outdated(number, base.name)
        if state != "blocked":
            raise self._not_mergeable_yet(number)
        raise NeedsPerson(
            f"GitHub reports #{number} as blocked: protection on {base.name} wants an approving "
            "review, a status check, the merge queue or something else that its page names."
        )

    def _lacks_only_the_tip(self, commit: str, base: str) -> bool:
        """Whether the checks passed but the base moved, which GitHub words as checks expected."""
        protection = BranchProtection(self._repository, base)
        found = read_checks(self._repository, commit, protection)
        return set(found.required) <= set(found.passed) and protection.is_ahead_of(commit)

    def _fast_forward(self, commit: str, base: str) -> str:
        self._listed.clear()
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
