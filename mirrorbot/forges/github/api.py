"""GitHub's API, and the refusals that only GitHub has."""

from collections.abc import Callable, Mapping
from typing import Protocol

from mirrorbot.errors import MirrorbotError, ShutOut
from mirrorbot.forges.api import Api, Json, RawReply, Reply
from mirrorbot.forges.sites import Site


class RequestHook(Protocol):
    """Sees every request, to keep a rate budget."""

    def before_request(self, verb: str, path: str) -> None:
        """May raise RateLimited, and then nothing is sent."""

    def after_reply(self, headers: Mapping[str, str]) -> None:
        """Header names are in lower case."""


class GitHubApi(Api):
    page_size = ("per_page", 100)

    def __init__(
        self,
        site: Site,
        token: Callable[[], str] | None,
        *,
        timeout: float = 60,
        hook: RequestHook | None = None,
    ) -> None:
        super().__init__(site, token, timeout=timeout)
        self._hook = hook

    @property
    def product(self) -> str:
        return "GitHub"

    @property
    def graphql_url(self) -> str:
        return self.site.api_url.removesuffix("/v3") + "/graphql"

    def _is_repeatable(self, verb: str, path: str) -> bool:
        """No mutation is ever sent to GraphQL, and a token too many does no harm."""
        is_for_a_token = path.startswith("/app/installations/") and path.endswith("/access_tokens")
        return verb == "GET" or path == self.graphql_url or is_for_a_token

    def _send(self, verb: str, path: str, body: Json) -> RawReply:
        from mirrorbot.forges.github.requester import send

        if self._hook:
            self._hook.before_request(verb, path)
        token = self._token() if self._token else None
        try:
            status, reply_headers, text = send(
                self.site.api_url, token, verb, path, body, timeout=self.timeout
            )
        except RuntimeError:
            # PyGithub's way of declining a redirect to another server.
            raise MirrorbotError(
                f"{self.site.api_url} redirects elsewhere. Set GITHUB_API_URL, or the host's "
                "`api_url`, to the address that it has moved to."
            ) from None
        if self._hook:
            self._hook.after_reply(reply_headers)
        return status, reply_headers, text

    def _permission_for(self, verb: str, path: str, reply: Reply) -> str:
        if accepted := reply.headers.get("x-accepted-github-permissions"):
            return f"`{accepted}`"
        about_pulls = ("/pulls" in path or "/issues" in path) and "/merge" not in path
        scope = "pull_requests" if about_pulls else "contents"
        return f"`{scope}={'read' if verb == 'GET' else 'write'}`"

    def _raise_if_hopeless(self, reply: Reply, subject: str) -> None:
        super()._raise_if_hopeless(reply, subject)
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
