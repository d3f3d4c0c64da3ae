"""GitHub's API, and the refusals that only GitHub has."""

from collections.abc import Callable
from contextlib import nullcontext

from mirrorbot.errors import MirrorbotError, RateLimited, ShutOut, TryLater
from mirrorbot.forges.api import Api, RawReply
from mirrorbot.forges.github.app.budget import Budget
from mirrorbot.forges.reply import Json, Reply
from mirrorbot.forges.sites import Site


class GitHubApi(Api):
    page_size = ("per_page", 100)

    def __init__(
        self,
        site: Site,
        token: Callable[[], str] | None,
        *,
        timeout: float = 60,
        budget: Budget | None = None,
    ) -> None:
        super().__init__(site, token, timeout=timeout)
        self._budget = budget

    @property
    def product(self) -> str:
        return "GitHub"

    @property
    def graphql_url(self) -> str:
        return self.site.api_url.removesuffix("/v3") + "/graphql"

    def _is_repeatable(self, verb: str, path: str, body: Json) -> bool:
        """Tell reads from writes. A token too many does no harm, so asking for one is a read."""
        is_for_a_token = path.startswith("/app/installations/") and path.endswith("/access_tokens")
        is_a_query = path == self.graphql_url and body["query"].startswith("query")
        return verb == "GET" or is_a_query or is_for_a_token

    def _send(self, verb: str, path: str, body: Json) -> RawReply:
        if not (budget := self._budget):
            return self._send_now(verb, path, body)
        budget.before_request(verb, path)
        with nullcontext() if self._is_repeatable(verb, path, body) else budget.turn_to_write():
            reply = self._send_now(verb, path, body)
        status, headers, _ = reply
        budget.after_reply(headers)
        if status == 201:
            budget.note_creation_accepted()
        return reply

    def _send_now(self, verb: str, path: str, body: Json) -> RawReply:
        from mirrorbot.forges.github.requester import send

        token = self._token() if self._token else None
        try:
            return send(self.site.api_url, token, verb, path, body, timeout=self.timeout)
        except RuntimeError:
            # PyGithub's way of declining a redirect to another server.
            raise MirrorbotError(
                f"{self.site.api_url} redirects elsewhere. Set GITHUB_API_URL, or the host's "
                "`api_url`, to the address that it has moved to."
            ) from None

    def rate_limited(self, reply: Reply) -> RateLimited:
        return self._limited_until(
            self._budget.note_refusal(reply) if self._budget else reply.retry_at
        )

    def _permission_for(self, verb: str, path: str, reply: Reply) -> str:
        if accepted := reply.headers.get("x-accepted-github-permissions"):
            return f"`{accepted}`"
        about_pulls = ("/pulls" in path or "/issues" in path) and "/merge" not in path
        scope = "pull_requests" if about_pulls else "contents"
        return f"`{scope}={'read' if verb == 'GET' else 'write'}`"

    def _raise_if_hopeless(self, reply: Reply, subject: str) -> None:
        super()._raise_if_hopeless(reply, subject)
        if reply.says("unable to determine if workflow"):
            raise TryLater(
                f"GitHub timed out checking a change to {subject} for workflow files; the next run "
                "tries again. If it keeps happening, the `workflows` permission avoids that check."
            )
        if reply.says("`workflows` permission", "`workflow` scope"):
            raise MirrorbotError(
                f"GitHub refused a change to {subject}: {reply.complaint}. Use a token or App with "
                "the `workflows` permission; the GITHUB_TOKEN of an Actions job can never have it."
            )
        if reply.says("ip allow list", "saml enforcement", "forbids access via"):
            raise ShutOut(
                f"The owner of {subject} has a policy that shuts out {self.site.token_source}, "
                f"whatever its permissions: {reply.complaint}."
            )
        if reply.says("not permitted to create or approve"):
            raise MirrorbotError(
                f"{reply.complaint} in {subject}. Allow it under Settings > Actions > General, "
                "or use an App token."
            )
