"""A GitHub App on the fake: its key, its installations and their tokens, and the manifest flow."""

import functools
import json
import secrets
import time
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qs

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.github import shapes
from tests.fakes.github.state import Token
from tests.fakes.github.wire import Refusal, Reply, page_of, route

LEAST_PERMISSIONS = {
    "metadata": "read",
    "contents": "write",
    "pull_requests": "write",
    "workflows": "write",
    "checks": "read",
    "statuses": "read",
}
# The description asks these of every account, though only an enterprise has them.
_ENTERPRISE_FIELDS = {"name": "", "slug": "", **shapes.DATES}


@functools.cache
def key_pair(_name="first"):
    """The private key as GitHub hands it out, and the public key."""
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.PrivateFormat.TraditionalOpenSSL
    pem = key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    return pem.decode(), key.public_key()


@dataclass
class Installation(Token):
    """Its tokens are all this one object, since they share its permissions and limits."""

    id: int = 0
    account: str = ""
    suspended: bool = False
    secrets: dict = field(default_factory=dict)
    """When each of its tokens expires."""

    def covers(self, repository):
        return repository.owner == self.account and super().covers(repository)


@dataclass
class App:
    id: int = 42
    token_lifetime: float = 3600
    token_lag: float = 0
    """For how many seconds a new token is refused."""
    usable_from: dict = field(default_factory=dict)
    installations: dict = field(default_factory=dict)
    manifests: dict = field(default_factory=dict)
    """Those that were confirmed and not yet converted, by code."""

    def install(self, account, **fields):
        number = max((each.id for each in self.installations.values()), default=100) + 1
        fields = {"permissions": LEAST_PERMISSIONS.copy(), "limit": 12_500} | fields
        self.installations[account] = Installation(id=number, account=account, **fields)
        return self.installations[account]

    def authenticate(self, secret):
        if self.usable_from.get(secret, 0) > time.time():
            return None
        if secret.startswith("ghs_"):
            live = (each for each in self.installations.values() if not each.suspended)
            return next((i for i in live if i.secrets.get(secret, 0) > time.time()), None)
        try:
            claims = jwt.decode(secret, key_pair()[1], ["RS256"], issuer=str(self.id))
        except jwt.PyJWTError:
            return None
        is_short = claims["exp"] <= time.time() + 600
        return Token("the App", permissions={}, repositories=set()) if is_short else None


def _require_jwt(request):
    if not request.token or request.token.login != "the App":
        raise Refusal(401, "A JSON web token could not be decoded")


@route("GET", "/app/installations")
def list_installations(github, request):
    _require_jwt(request)

    def shape(installation):
        url = f"{github.api_url}/app/installations/{installation.id}"
        return {
            **shapes.DATES,
            **dict.fromkeys(("access_tokens_url", "html_url", "repositories_url"), url),
            "id": installation.id,
            "app_id": github.app.id,
            "app_slug": "mirrorbot",
            "account": shapes.user(github, installation.account) | _ENTERPRISE_FIELDS,
            "target_id": installation.id,
            "target_type": "Organization",
            "repository_selection": "all" if installation.repositories is None else "selected",
            "permissions": installation.permissions,
            "events": [],
            "single_file_name": None,
            "suspended_by": None,
            "suspended_at": shapes.MOMENT if installation.suspended else None,
        }

    return page_of(github, request, list(github.app.installations.values()), shape)


@route("POST", "/app/installations/{installation_id}/access_tokens")
def mint_token(github, request, installation_id):
    _require_jwt(request)
    found = (i for i in github.app.installations.values() if i.id == int(installation_id))
    if not (installation := next(found, None)):
        raise Refusal(404, "Not Found")
    if installation.suspended:
        raise Refusal(403, "This installation has been suspended")
    secret, end = f"ghs_42_{secrets.token_hex()}.a-b", time.time() + github.app.token_lifetime
    installation.secrets[secret] = end
    github.app.usable_from[secret] = time.time() + github.app.token_lag
    return Reply(201, {"token": secret, "expires_at": datetime.fromtimestamp(end, UTC).isoformat()})


@route("GET", "/installation/repositories")
def list_repositories(github, request):
    if not isinstance(installation := request.token, Installation):
        raise Refusal(403, "You must authenticate with an installation access token")
    # Filtering for every page would make the fake, not the bot, slow on a large fleet.
    if request.query.get("page", "1") == "1":
        installation.listed = list(filter(installation.covers, github.repositories.values()))
    shape = functools.partial(shapes.listed_repository, github)
    return page_of(github, request, installation.listed, shape, "repositories")


@route("GET", "/repos/{owner}/{repo}/git/blobs/{file_sha}", "contents=read")
def get_blob(github, request, repository, file_sha):
    content = github.objects.blob(repository, file_sha)
    data = {"sha": file_sha, "node_id": "B", "url": github.api_url, "size": len(content)}
    return Reply(200, data | {"content": b64encode(content).decode(), "encoding": "base64"})


def confirm_manifest(github, request):
    """The web form at .../settings/apps/new, and a person who confirms it."""
    manifest = json.loads(parse_qs(request.content.decode())["manifest"][0])
    assert manifest["url"]
    assert "hook_attributes" in manifest or not manifest.get("default_events")
    github.app.manifests[code := secrets.token_hex()] = manifest
    back = f"{manifest['redirect_url']}?code={code}&state={request.query['state']}"
    return Reply(302, headers={"Location": back})


@route("POST", "/app-manifests/{code}/conversions")
def convert_manifest(github, request, code):
    if not (manifest := github.app.manifests.pop(code, None)):
        raise Refusal(404, "Not Found")
    return Reply(
        201,
        {
            **shapes.identity("A", github.app.id),
            **shapes.DATES,
            "owner": shapes.user(github, "acme"),
            "name": manifest["name"],
            "description": manifest.get("description"),
            "external_url": manifest["url"],
            "html_url": f"{github.url}/apps/{manifest['name']}",
            "permissions": manifest["default_permissions"],
            "events": manifest.get("default_events", []),
            "client_id": "client",
            "client_secret": "client-secret",
            "webhook_secret": "the-webhook-secret" if "hook_attributes" in manifest else None,
            "pem": key_pair()[0],
        },
    )
