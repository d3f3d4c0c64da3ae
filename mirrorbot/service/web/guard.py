"""Who may see the pages and press their button."""

import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.settings.model import Config
from mirrorbot.settings.secrets import reveal

_SHORTEST_TOKEN = 16
_MAKE_ONE = "`openssl rand -hex 32` makes one."
CLOSED_FOR_WEBHOOKS = (
    "The status page and the metrics are closed, since whatever forwards webhooks to this port "
    f"could expose them. Set web.token to open them; {_MAKE_ONE}"
)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-original-", "cf-", "cdn-loop")


def page_token(config: Config, *, required: bool) -> str | None:
    """Return `web.token`. Raises UsageError if it is needed and missing, or too short."""
    try:
        token = reveal(config.web.token)
    except MirrorbotError as error:
        raise UsageError(f"web.token has no value. {error}") from error
    if token is None and required:
        raise UsageError(f"Beyond loopback the status page needs web.token; {_MAKE_ONE}")
    if token is not None and len(token := token.strip()) < _SHORTEST_TOKEN:
        raise UsageError(f"web.token needs at least {_SHORTEST_TOKEN} characters; {_MAKE_ONE}")
    return token


def expects_proxy(config: Config) -> bool:
    """Whether a proxy must be in front, because webhooks are set up.

    Webhooks reach loopback only through a proxy, and some leave no sign of themselves.
    """
    return config.app is not None and config.app.webhook_secret is not None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def admit(request: Request, config: Config, *, local: bool) -> None:
    """Refuse a request that may not go on. `local` says that the server listens on loopback."""
    try:
        token = page_token(config, required=not local)
    except UsageError as error:
        raise Forbidden("The page is closed until the config has a usable web.token.") from error
    if token is not None:
        _require_token(request, token)
    elif expects_proxy(config):
        raise Forbidden(CLOSED_FOR_WEBHOOKS)
    elif not _is_direct(request):
        raise Forbidden(
            "Without web.token the page answers only at localhost, and never through a proxy. "
            "Set web.token to reach it this way."
        )
    if not _is_intended(request):
        raise Forbidden(
            "This request did not come from the status page. Use the page, or from a script "
            "send web.token as `Authorization: Bearer`."
        )


def _require_token(request: Request, token: str) -> None:
    given = request.authorization
    offered = (given and (given.token or given.password)) or ""
    if not hmac.compare_digest(offered.encode(), token.encode()):
        raise Unauthorized(
            "Sign in with any user name, and web.token as the password.",
            www_authenticate=WWWAuthenticate("basic", {"realm": "mirrorbot", "charset": "UTF-8"}),
        )


def _is_direct(request: Request) -> bool:
    """Whether the request was addressed to loopback, and came through no proxy.

    A site whose name was rebound to 127.0.0.1 still sends that name as the host.
    """
    try:
        host = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        return False
    proxied = any(name.lower().startswith(_PROXY_HEADERS) for name, _ in request.headers)
    # An older nginx rewrites the host and adds no header, but speaks 1.0, as no browser does.
    return is_loopback(host) and not proxied and request.environ["SERVER_PROTOCOL"] != "HTTP/1.0"


def _is_intended(request: Request) -> bool:
    """Whether the user, and not another site, caused the request. No page can fake that."""
    site = request.headers.get("Sec-Fetch-Site")
    if request.method in ("GET", "HEAD"):
        # Another site may link to a page, but not load it in the background.
        return site in (None, "same-origin") or request.headers.get("Sec-Fetch-Mode") == "navigate"
    if site is not None:
        return site == "same-origin"
    # Over plain HTTP beyond loopback, browsers send only the origin.
    if request.origin is not None:
        return request.origin.partition("://")[2] == request.headers.get("Host")
    return request.authorization is not None and request.authorization.type == "bearer"
