"""A GitHub App: its installations, and a token for each."""

import threading
import time
from dataclasses import replace
from datetime import datetime

from mirrorbot.errors import MirrorbotError, RateLimited, UsageError
from mirrorbot.forges.api import Json, Reply
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.app.batch_size import BatchSize
from mirrorbot.forges.github.app.budget import Budget, Ledger
from mirrorbot.forges.sites import Site, environment_sites
from mirrorbot.redaction import remember_secret
from mirrorbot.settings.model import App
from mirrorbot.settings.secrets import reveal

_JWT_REUSE = 120
# A token that lasts an hour is replaced with fifteen minutes left.
_SHARE_OF_LIFETIME = 0.75
_LIST_REUSE = 60


class Suspended(MirrorbotError):
    def __init__(self, account: str) -> None:
        super().__init__(f"The App's installation on {account} is suspended; unsuspend it.")


class _Rejected(MirrorbotError):
    """GitHub does not take the App's id and key."""


def app_site() -> Site:
    return replace(environment_sites()[0], token=None, token_source="the App")


class GitHubApp:
    """Safe to share between threads. Makes no request until asked."""

    def __init__(self, settings: App, ledger: Ledger, *, timeout: float = 60) -> None:
        self.site, self.ledger, self.timeout = app_site(), ledger, timeout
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
        """From the last list, unless that is old and has no working one."""
        known = self._installations.get(account.casefold())
        if known and known.is_working:
            return known
        with self._listing:
            if time.time() - self._listed_at > _LIST_REUSE:
                self.installations()
            elif self._failure:
                raise MirrorbotError(self._failure)
        return self._installations.get(account.casefold())

    def require_key(self) -> None:
        self._jwt()

    def try_credentials(self) -> None:
        """Raises only if GitHub rejects them; an outage says nothing about them."""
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
        if time.time() - self._signed[1] > _JWT_REUSE:
            self._signed = (_sign(self._settings), time.time())
        return self._signed[0]


class Installation:
    def __init__(self, app: GitHubApp, number: int, account: str) -> None:
        self.id, self.account = number, account
        self.suspended = False
        self.permissions: dict[str, str] = {}
        self.budget = Budget(app.ledger, account.casefold())
        self.batch_size = BatchSize()
        self.api: GitHubApi = _InstallationApi(app, self)
        self.app = app
        self._minting = threading.Lock()
        self._token, self._renew_at = "", 0.0
        self._removed = False
        self._covered: set[str] | None = None

    @property
    def is_working(self) -> bool:
        return not (self.suspended or self._removed)

    def token(self) -> str:
        with self._minting:
            if self.suspended:
                raise Suspended(self.account)
            if time.time() >= self._renew_at:
                self._mint()
            return self._token

    def forget_token(self) -> None:
        self._renew_at = 0

    def repositories(self) -> dict[str, str]:
        """Each one's default branch, by its name."""
        pages = self.api.pages(
            "/installation/repositories", subject=self.account, key="repositories"
        )
        found = {data["full_name"]: data["default_branch"] for data in pages}
        self._covered = {name.casefold() for name in found}
        return found

    def may_cover(self, name: str) -> bool:
        """By the last list, if any: a public repository can be read without being covered."""
        return self._covered is None or name.casefold() in self._covered

    def _mint(self) -> None:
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
        self._token, self._renew_at = reply.data["token"], now + lifetime * _SHARE_OF_LIFETIME
        remember_secret(self._token)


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
        super().__init__(site, installation.token, timeout=app.timeout, hook=installation.budget)
        self._installation = installation

    def _exchange(self, verb: str, path: str, body: Json, subject: str) -> Reply:
        reply = super()._exchange(verb, path, body, subject)
        if reply.status == 401 or reply.says("suspended"):
            # Revoked before its time. Nothing was done, so even a write may be repeated.
            self._installation.forget_token()
            return super()._exchange(verb, path, body, subject)
        return reply

    def _raise_if_hopeless(self, reply: Reply, subject: str) -> None:
        try:
            super()._raise_if_hopeless(reply, subject)
        except RateLimited:
            self._installation.budget.note_refusal(reply)
            raise


def _sign(settings: App) -> str:
    from github import Auth
    from jwt import PyJWTError

    settings.require_variables()
    try:
        return Auth.AppAuth(settings.id, _private_key(settings)).create_jwt()
    # A public key gets as far as being asked to sign.
    except (PyJWTError, ValueError, TypeError, AttributeError, AssertionError):
        raise UsageError(
            "The App's private key is not an RSA private key in PEM form. Give the whole .pem "
            "file that GitHub made, from its BEGIN line to its END line."
        ) from None


def _private_key(settings: App) -> str:
    if settings.private_key_file is None:
        # Many secret stores can hold only one line.
        return (reveal(settings.private_key) or "").replace("\\n", "\n")
    try:
        return settings.private_key_file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(
            f"Cannot read the App's key {settings.private_key_file}: {error.strerror}."
        ) from None
