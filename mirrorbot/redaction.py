"""Keeps secrets out of anything that is shown, logged or stored."""

import re
from base64 import b64encode

TOKEN_USER = "x-access-token"
"""The user name that goes with a token, unless a URL gives another."""
_MASK = "***"
_SECRET_SHAPES = re.compile(
    r"\b(?:gh[pousr]_|github_pat_|xox[a-z]-)[\w.\-]{8,}"
    r"|(?<=hooks\.slack\.com/)[\w/]+"
    r"|(?<=Authorization: )(?:Basic|Bearer|token) \S+"
)
_URL_PASSWORD = re.compile(r"(://[^/\s:]{0,200}:)[^/\s]{1,2000}@")
# Servers also take a token as the user name: alone, or with a password that means nothing.
_URL_USER = re.compile(
    r"(?i)(https?://)(?:[^/\s:]{1,2000}(?::(?:x-oauth-basic)?)?@|[^/\s:@]{16,2000}:[^/\s]{1,2000}@)"
    r"(?![^/\s]{0,2000}@)"
)
_URL_PARAMETER = re.compile(
    r"(?i)([?&][\w.-]{0,40}(?:token|secret|pass(?:word)?|key|auth|sig|signature|credential)=)"
    r"""[^&#/\s'")]+"""
)
# Masking anything shorter would garble ordinary words.
_SHORTEST_SECRET = 6
SHORTEST_TOKEN = 16
"""A secret this long is in a name by design, and not by chance."""

_known_secrets: set[str] = set()


def basic_credentials(user: str, password: str) -> str:
    """What follows `Authorization: Basic`."""
    return b64encode(f"{user}:{password}".encode()).decode()


def remember_secret(secret: str) -> None:
    """Mask this value from now on, in the form git sends it too."""
    # Hourly App tokens are known by shape; keeping them would grow without end.
    if len(secret) >= _SHORTEST_SECRET and not _SECRET_SHAPES.fullmatch(secret):
        _known_secrets.update((secret, basic_credentials(TOKEN_USER, secret)))


def holds_known_secret(content: bytes) -> bool:
    return any(secret.encode(errors="replace") in content for secret in _known_secrets.copy())


def redact(text: str) -> str:
    text = _URL_USER.sub(rf"\1{_MASK}@", without_known_secrets(text))
    return _URL_PARAMETER.sub(rf"\1{_MASK}", _URL_PASSWORD.sub(rf"\1{_MASK}@", text))


def without_known_secrets(text: str, shortest: int = 0) -> str:
    """Mask what was remembered, and what has the shape of a token."""
    for secret in sorted(_known_secrets.copy(), key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, _MASK)
    return _SECRET_SHAPES.sub(_MASK, text)
