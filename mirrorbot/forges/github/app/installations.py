"""A GitHub App: its installations, and a token for each."""

import math
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import datetime

from mirrorbot.errors import MirrorbotError
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.app.batch_size import BatchSize
from mirrorbot.forges.github.app.budget import Budget, Ledger
from mirrorbot.forges.github.app.signing import signed_jwt
from mirrorbot.forges.reply import Json, Reply
from mirrorbot.forges.sites import Site, environment_sites
from mirrorbot.home import Home
from mirrorbot.redaction import remember_secret
from mirrorbot.settings.model import App

_JWT_REUSE = 120
# A token that lasts an hour is replaced with fifteen minutes left.
_SHARE_OF_LIFETIME = 0.75
_LIST_REUSE = 60
# GitHub may refuse a token for this many seconds after making it.
_TOKEN_LAG = 5
_PAUSES_FOR_A_NEW_TOKEN = (1, 1, 1, 2)


class Suspended(MirrorbotError):
    def __init__(self, account: str) -> None:
        super().__init__(f"The App's installation on {account} is suspended; unsuspend it.")


class _Rejected(MirrorbotError):
    """GitHub does not take the App's id and key."""


@dataclass(frozen=True)
class _Token:
    secret: str = field(repr=False)
    minted_at: float
    lifetime: float

    @property
    def age(self) -> float:
        return _age(self.minted_at)


_NO_TOKEN = _Token("", 0, 0)


def _age(moment: float) -> float:
    """Seconds since then. After the clock has gone back past it, it may be of any age."""
    age = time.time() - moment
    return age if age >= 0 else math.inf


def app_site() -> Site:
    return replace(environment_sites()[0], token=None, token_source="the App")


class GitHubApp:
    """The App and its installations. Safe to share between threads; makes no request unasked."""

    def __init__(
        self, settings: App, ledger: Ledger, *, timeout: float = 60, home: Home | None = None
    ) -> None:
        self.site, self.ledger, self.timeout, self.home = app_site(), ledger, timeout, home
        self.api = _AppApi(self.site, self._jwt, timeout=timeout)
        self._settings = settings
        self._signed = ("", 0.0)
        self._listing = threading.RLock()
        self._listed_at = 0.0
        self._failure: str | None = None
        self._installations: dict[str, Installation] = {}

    def installations(self) -> list["Installation"]:
        with self._listing:
            self._listed_at, self._failure = time.time(), None
            try:
                self._installations = self._list()
            except MirrorbotError as error:
                self._failure = str(error)
                raise
            return list(self._installations.values())

    def installation_on(self, account: str) -> "Installation | None":
        """Find an account's installation, listing again if the last list is old and lacks it."""
        known = self._installations.get(account.casefold())
        if known and known.is_working:
            return known
        with self._listing:
            if _age(self._listed_at) > _LIST_REUSE:
                self.installations()
            elif self._failure:
                raise MirrorbotError(self._failure)
        return self._installations.get(account.casefold())

    def require_key(self) -> None:
        self._jwt()

    def try_credentials(self) -> None:
        """Raise if GitHub rejects the App's id and key. An outage says nothing about them."""
        try:
            self.api.call("GET", "/app/installations", subject="the App", query={"per_page": 1})
        except _Rejected:
            raise
        except MirrorbotError:
            return

    def _list(self) -> dict[str, "Installation"]:
        found = {}
        for data in self.api.pages("/app/installations", subject="the App"):
            # One on an enterprise has no login, and no repositories.
            if account := (data["account"] or {}).get("login"):
                known = self._installations.get(account.casefold())
                if not known or known.id != data["id"]:
                    known = Installation(self, data["id"], account)
                known.suspended = bool(data["suspended_at"])
                if known.permissions != data["permissions"]:
                    known.permissions = data["permissions"]
                    known.forget_token()
                found[account.casefold()] = known
        return found

    def _jwt(self) -> str:
        if _age(self._signed[1]) > _JWT_REUSE:
            self._signed = (signed_jwt(self._settings), time.time())
        return self._signed[0]


class Installation:
    def __init__(self, app: GitHubApp, number: int, account: str) -> None:
        self.id, self.account = number, account
        self.suspended = False
        self.permissions: dict[str, str] = {}
        self.budget = Budget(app.ledger, account.casefold())
        self.batch_size = BatchSize(app.home.state / f"batch-sizes/{number}" if app.home else None)
        self.api: GitHubApi = _InstallationApi(app, self)
        self.app = app
        self._minting = threading.Lock()
        self._token = self._previous_token = _NO_TOKEN
        self._removed = False
        self._covered: set[str] | None = None

    @property
    def is_working(self) -> bool:
        return not (self.suspended or self._removed)

    @property
    def has_new_token(self) -> bool:
        return self._token.age < _TOKEN_LAG

    def token(self) -> str:
        with self._minting:
            if self.suspended:
                raise Suspended(self.account)
            if self._token.age >= self._token.lifetime * _SHARE_OF_LIFETIME:
                self._previous_token, self._token = self._token, self._mint()
            # Git cannot wait for a new token to work, so the old one serves until then.
            previous = self._previous_token
            if self.has_new_token and previous.age + _TOKEN_LAG < previous.lifetime:
                return previous.secret
            return self._token.secret

    def forget_token(self) -> None:
        with self._minting:
            self._token = self._previous_token = _NO_TOKEN

    def repositories(self) -> dict[str, str]:
        """List the installation's repositories, as {name: default branch}."""
        pages = self.api.pages(
            "/installation/repositories", subject=self.account, key="repositories"
        )
        found = {data["full_name"]: data["default_branch"] for data in pages}
        self._covered = {name.casefold() for name in found}
        return found

    def may_cover(self, name: str) -> bool:
        """Whether the last list, if any, has it. A public one is readable even if it has not."""
        return self._covered is None or name.casefold() in self._covered

    def _mint(self) -> _Token:
        api, path = self.app.api, f"/app/installations/{self.id}/access_tokens"
        reply = api.call("POST", path, subject=self.account, tolerate=(403, 404))
        self.suspended, self._removed = reply.says("suspended"), reply.status == 404
        if self.suspended:
            raise Suspended(self.account)
        if not reply.ok:
            raise MirrorbotError(
                f"GitHub gave the App no token for {self.account}: {reply.complaint}. "
                "Check that it is still installed there."
            )
        now = time.time()
        lifetime = datetime.fromisoformat(reply.data["expires_at"]).timestamp() - now
        remember_secret(reply.data["token"])
        return _Token(reply.data["token"], now, lifetime)


class _AppApi(GitHubApi):
    def _raise_if_hopeless(self, reply: Reply, subject: str) -> None:
        if reply.status == 401 or reply.says("integration not found"):
            raise _Rejected(
                f"{self.site.url} rejected the App's credentials: {reply.complaint}. Check "
                "`app.id`, that the private key is this App's, and this machine's clock."
            )
        super()._raise_if_hopeless(reply, subject)


class _InstallationApi(GitHubApi):
    def __init__(self, app: GitHubApp, installation: Installation) -> None:
        site = replace(app.site, token_source=f"the App's installation on {installation.account}")
        super().__init__(site, installation.token, timeout=app.timeout, budget=installation.budget)
        self._installation = installation

    def _exchange(self, verb: str, path: str, body: Json, subject: str) -> Reply:
        """Send a request, and again if its token is refused: nothing was done, even by a write."""
        reply = self._exchange_patiently(verb, path, body, subject)
        if reply.status == 401 or reply.says("suspended"):
            self._installation.forget_token()  # Revoked before its time.
            return self._exchange_patiently(verb, path, body, subject)
        return reply

    def _exchange_patiently(self, verb: str, path: str, body: Json, subject: str) -> Reply:
        """Keep to a new token while GitHub's servers learn of it: another would be newer still."""
        reply = super()._exchange(verb, path, body, subject)
        for pause in _PAUSES_FOR_A_NEW_TOKEN:
            if reply.status != 401 or not self._installation.has_new_token:
                break
            time.sleep(pause)
            reply = super()._exchange(verb, path, body, subject)
        return reply
