"""A stateful GitHub on loopback, backed by real bare repositories.

To add endpoints, write a module of `@route` handlers and import it here.
"""

import re
import shutil
import threading
import time
import traceback
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path

from tests.fakes.github import openapi, rest_pulls, rest_repositories  # noqa: F401
from tests.fakes.github.app import App, confirm_manifest
from tests.fakes.github.faults import Fault
from tests.fakes.github.git_http import GIT_PATH, serve_git
from tests.fakes.github.graphql_api import Objects
from tests.fakes.github.loopback import LoopbackServer
from tests.fakes.github.rules import ALLOW_LIST
from tests.fakes.github.state import ALL_PERMISSIONS, Repository, Token
from tests.fakes.github.wire import Refusal, Request, find_route

_BY_ID = re.compile(r"/repositories/(\d+)")


class FakeGitHub:
    """A context manager, which fails on leaving if anything unknown or off-contract was said."""

    def __init__(self, folder, *, validate=True):
        self.folder = Path(folder)
        self.repositories = {}
        self.moved = {}
        self.tokens = {}
        self.anonymous = Token("anonymous", limit=60)
        self.writes_per_minute = 80
        self.repositories_per_query = 120
        self.has_merge_async = True
        """Enterprise Server has not."""
        self.graphql_error = None
        self.times_out_with_200 = False
        self.refuses_hidden_parents = False
        self.allow_lists = set()
        """Owners who refuse every token, but not an anonymous reader of what is public."""
        self.app = App()
        self.objects = Objects()
        self.validates = validate
        self.requests = []
        self.faults = []
        self.problems = []
        self.lock = threading.RLock()
        self._description = openapi.description() if validate else None
        self._closing = threading.Event()
        self._server = LoopbackServer(self.answer)
        self.url = self._server.url
        self.api_url = f"{self.url}/api/v3"
        self.token = self.add_token()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.stop()
        assert not self.problems, "\n".join(self.problems)

    @property
    def environment(self):
        return {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.api_url,
            "GITHUB_TOKEN": self.token,
            "MIRRORBOT_GITHUB_WRITE_INTERVAL": "0",
        }

    def add_token(self, *, without=(), **fields):
        """`without=["workflows"]` drops permissions; the other arguments are Token's fields."""
        secret = f"ghs_fake{len(self.tokens):032d}"
        permissions = {
            name: level for name, level in ALL_PERMISSIONS.items() if name not in without
        }
        self.tokens[secret] = Token(**{"permissions": permissions} | fields)
        return secret

    def create(self, full_name, source=None, **fields):
        """A new network, holding the branches and tags of the Repo `source`."""
        if source:
            fields.setdefault("default_branch", source.git("symbolic-ref", "--short", "HEAD"))
            fields["first_refs"] = _branches_and_tags(source.refs())
        repository = self._add(Repository(full_name, self.folder, **fields))
        if source:
            objects = source.path / "objects"
            shutil.copytree(objects, repository.repo.path / "objects", dirs_exist_ok=True)
        return repository

    def fork(self, parent, full_name, **fields):
        inherited = {
            "default_branch": parent.default_branch,
            "private": parent.private,
            "first_refs": fields.get("first_refs") or _branches_and_tags(parent.refs()),
        }
        return self._add(Repository(full_name, self.folder, parent=parent, **inherited | fields))

    def move(self, repository, full_name):
        self.moved[repository.full_name.lower()] = self.repositories.pop(
            repository.full_name.lower()
        )
        repository.full_name = full_name
        self._add(repository)

    def _add(self, repository):
        self.repositories[repository.full_name.lower()] = repository
        return repository

    def inject(self, effect, **fields):
        """See Fault: `inject("lose", match="PUT")`, `inject("fail", nth=3, status=500)`."""
        self.faults.append(fault := Fault(effect, **fields))
        return fault

    def log(self, *kinds):
        """The requests so far of these kinds: read, write, refs, fetch, push."""
        return [request for request in self.requests if request.kind in kinds]

    @contextmanager
    def through_responses(self):
        """Also answer for api.github.com, inside this process."""
        import requests
        import responses

        def callback(sent):
            headers = {name.lower(): value for name, value in sent.headers.items()}
            content = sent.body.encode() if isinstance(sent.body, str) else sent.body or b""
            target = "/api/v3" + sent.path_url if sent.path_url != "/graphql" else "/api/graphql"
            if (reply := self.answer(Request(sent.method, target, headers, content))) is None:
                raise requests.ConnectionError("Connection aborted.")
            public = {
                name: str(value).replace(self.api_url, "https://api.github.com")
                for name, value in reply.headers.items()
            }
            return reply.status, public, reply.content

        with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
            for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
                mock.add_callback(method, re.compile(r"https://api\.github\.com(:443)?/"), callback)
            mock.add_passthru("http://127.0.0.1")
            yield mock

    def answer(self, request):
        with self.lock:
            request.at = time.time()
            self.requests.append(request)
            striking = [fault for fault in self.faults if fault.strikes(request)]
        fault = striking[0] if striking else Fault(lambda: None)
        if fault.effect == "hang":
            self._closing.wait()
            return None
        try:
            if callable(fault.effect):
                fault.effect()
            if fault.effect == "fail":
                reply = Refusal(fault.status, fault.message, fault.headers).reply
            else:
                reply = self._serve(request)
        except Exception:
            self.problems.append(f"{request}: {traceback.format_exc()}")
            reply = Refusal(500, "The fake GitHub cannot answer this").reply
        request.status = reply.status
        if request.kind == "push":
            request.content = b""  # A pack can be large, and the log outlives it.
        return None if fault.effect == "lose" else reply

    def _serve(self, request):
        request.token = self._authenticate(request.headers.get("authorization", ""))
        if not request.is_api and (match := GIT_PATH.fullmatch(request.path)):
            return serve_git(self, request, *match.groups())
        if request.path.endswith("/settings/apps/new"):
            return confirm_manifest(self, request)
        with self.lock:
            path = _BY_ID.sub(self._path_by_id, request.path, 1)
            route, parameters = find_route(request.method, path)
            assert route, "unknown request"
            try:
                self._admit(request)
                if "repo" in parameters:
                    name = f"{parameters.pop('owner')}/{parameters.pop('repo')}"
                    parameters["repository"] = self._open(request, name, route.permission)
                reply = route.handler(self, request, **parameters)
            except Refusal as refusal:
                reply = refusal.reply
            reply.headers |= _rate_headers(request, request.token or self.anonymous)
            if self._description and route.template != "/api/graphql":
                self.problems += self._description.problems(route.template, request, reply)
            return reply

    def _path_by_id(self, match):
        found = (each for each in self.repositories.values() if each.id == int(match[1]))
        return f"/repos/{next(found).full_name}"

    def _authenticate(self, header):
        scheme, _, secret = header.partition(" ")
        if scheme == "Basic":
            secret = b64decode(secret).decode().partition(":")[2]
        token = self.tokens.get(secret) or (self.app.authenticate(secret) if secret else None)
        return token if token and token.expires > time.time() else None

    def _admit(self, request):
        if not request.token and "authorization" in request.headers:
            raise Refusal(401, "Bad credentials")
        if not request.token and request.method != "GET" and "/app-manifests/" not in request.path:
            raise Refusal(401, "Requires authentication")
        token, now = request.token or self.anonymous, time.time()
        if now >= token.reset:
            token.used, token.points_used, token.reset = 0, 0, int(now) + 3600
        if request.path == "/api/graphql":
            token.points_used += 1
            return
        if token.used >= token.limit:
            raise Refusal(403, f"API rate limit exceeded for {token.login}.")
        token.used += 1
        if request.kind == "write" and (request.method == "POST" or "/merge" in request.path):
            token.write_times = [moment for moment in token.write_times if moment > now - 60]
            if len(token.write_times) >= self.writes_per_minute:
                message = "You have exceeded a secondary rate limit. Please wait a few minutes."
                raise Refusal(403, message, {"Retry-After": "60"})
            token.write_times.append(now)

    def _open(self, request, name, permission):
        if moved := self.moved.get(name.lower()):
            url = self.url + request.target.replace(
                f"/repos/{name}", f"/repositories/{moved.id}", 1
            )
            status = 301 if request.method == "GET" else 307
            raise Refusal(status, "Moved Permanently", {"Location": url}, url=url)
        repository, token = self.repositories.get(name.lower()), request.token
        if repository and token and repository.owner in self.allow_lists:
            raise Refusal(403, ALLOW_LIST)
        is_covered = repository and token and token.covers(repository)
        if not repository or (repository.private and not is_covered):
            raise Refusal(404, "Not Found")
        is_public = not repository.private and request.method == "GET"
        if not (is_covered and token.may(permission)) and not (
            is_public and permission != "administration=read"
        ):
            headers = {"X-Accepted-GitHub-Permissions": permission}
            raise Refusal(403, "Resource not accessible by integration", headers)
        if repository.archived and request.method != "GET":
            raise Refusal(403, "Repository was archived so is read-only.")
        repository.settle()
        return repository


def _rate_headers(request, token):
    is_query = request.path == "/api/graphql"
    used = min(token.points_used, token.limit) if is_query else token.used
    return {
        "X-RateLimit-Limit": token.limit,
        "X-RateLimit-Remaining": token.limit - used,
        "X-RateLimit-Used": used,
        "X-RateLimit-Reset": token.reset,
        "X-RateLimit-Resource": "graphql" if is_query else "core",
    }


def _branches_and_tags(refs):
    return {ref: tip for ref, tip in refs.items() if ref.startswith(("refs/heads/", "refs/tags/"))}
