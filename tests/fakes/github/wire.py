"""Requests and replies, whichever way they reach the fake."""

import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

DOCUMENTATION = "https://docs.github.com/rest"


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    content: bytes = b""
    token: object = None
    status: int | None = None
    at: float = 0

    def __post_init__(self):
        parts = urlsplit(self.target)
        self.is_api = parts.path.startswith("/api/")
        self.path = parts.path.removeprefix("/api/v3")
        self.query = dict(parse_qsl(parts.query))

    @property
    def json(self):
        return json.loads(self.content) if self.content else None

    @property
    def kind(self):
        """`read` or `write` for the API; `refs` (a listing), `fetch` or `push` for git."""
        if self.is_api:
            is_query = self.path == "/api/graphql" and b"mutation" not in self.content
            is_query = is_query or self.path.endswith("/access_tokens")
            return "read" if self.method == "GET" or is_query else "write"
        if self.method == "GET" or b"command=ls-refs" in self.content or self.content == b"0000":
            return "refs"
        return "push" if self.path.endswith("receive-pack") else "fetch"

    def __repr__(self):
        return f"<{self.kind} {self.method} {self.target} {self.status}>"


@dataclass
class Reply:
    status: int = 200
    data: object = None
    """Bytes, or anything else as JSON."""
    headers: dict = field(default_factory=dict)

    @property
    def content(self):
        if self.data is None or isinstance(self.data, bytes):
            return self.data or b""
        return json.dumps(self.data).encode()


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **fields):
        data = {"message": message, "documentation_url": DOCUMENTATION, "status": str(status)}
        self.reply = Reply(status, data | fields, headers or {})


def invalid(resource, message):
    error = {"resource": resource, "code": "custom", "message": message}
    return Refusal(422, "Validation Failed", errors=[error])


@dataclass
class Route:
    method: str
    template: str
    """As in GitHub's description."""
    handler: object
    permission: str | None

    def __post_init__(self):
        # Only branch and ref names may hold slashes.
        pattern = re.sub(r"\{(ref|branch|path|basehead)\}", r"(?P<\1>.+)", self.template)
        self.pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern))


ROUTES = []


def route(method, template, permission=None):
    """Registers `handler(github, request, **path_parameters)`.

    Below /repos/{owner}/{repo} those two become `repository`, after `permission` is checked.
    """

    def register(handler):
        ROUTES.append(Route(method, template, handler, permission))
        return handler

    return register


def find_route(method, path):
    for candidate in ROUTES:
        if candidate.method == method and (match := candidate.pattern.fullmatch(path)):
            return candidate, {name: unquote(value) for name, value in match.groupdict().items()}
    return None, {}


def page_of(github, request, items, shape, key=None, **fields):
    size = min(int(request.query.get("per_page", 30)), 100)
    page = int(request.query.get("page", 1))
    shown = [shape(item) for item in items[(page - 1) * size : page * size]]
    headers = {}
    if page * size < len(items):
        query = urlencode(request.query | {"page": page + 1})
        headers["Link"] = f'<{github.api_url}{request.path}?{query}>; rel="next"'
    return Reply(200, {"total_count": len(items), key: shown, **fields} if key else shown, headers)
