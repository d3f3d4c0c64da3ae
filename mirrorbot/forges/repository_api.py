"""An API's paths below one repository."""

from collections.abc import Container, Iterator
from urllib.parse import quote

from mirrorbot.errors import MirrorbotError
from mirrorbot.forges.api import Api
from mirrorbot.forges.reply import Json, Reply

HIDDEN = (403, 404)
"""How a forge answers for a feature that is off, or that this token may not see."""
REFUSED = (400, 403, 404, 405, 409, 410, 412, 422)


class RepositoryApi:
    def __init__(self, api: Api, full_name: str) -> None:
        self.api = api
        self.name = full_name
        self._root = f"/repos/{full_name}"

    def get(
        self, path: str, *, tolerate: Container[int] = (), item: str = "", **query: str | int
    ) -> Json:
        """Read one thing, or None for a tolerated refusal. `item` is as for `write`."""
        url = self._root + quote(path) + quote(item, safe="")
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
        """Send a write. `item` is a last path segment that may itself hold slashes."""
        url = self._root + quote(path) + quote(item, safe="")
        return self.api.call(verb, url, body, subject=self.name, tolerate=tolerate)

    def refusal(self, verb: str, path: str, reply: Reply) -> MirrorbotError:
        return self.api.refusal(verb, self._root + path, reply, self.name)
