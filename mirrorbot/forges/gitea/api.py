"""Gitea's API, which Forgejo shares."""

import requests

from mirrorbot import deadline
from mirrorbot.forges.api import Api, RawReply
from mirrorbot.forges.reply import Json, Reply


class GiteaApi(Api):
    page_size = ("limit", 50)

    @property
    def product(self) -> str:
        return self.site.kind.title()

    def _send(self, verb: str, path: str, body: Json) -> RawReply:
        reply = deadline.request(
            verb,
            self.site.api_url + path,
            json=body,
            auth=self._sign,
            timeout=self.timeout,
            allow_redirects=False,
        )
        headers = {name.lower(): value for name, value in reply.headers.items()}
        return reply.status_code, headers, reply.text

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Add the token. A plain header would lose to an entry in the user's .netrc."""
        if self._token:
            request.headers["Authorization"] = f"token {self._token()}"
        return request

    def _permission_for(self, verb: str, path: str, reply: Reply) -> str:
        return "`write:repository` and `write:issue`, and its user write access"
