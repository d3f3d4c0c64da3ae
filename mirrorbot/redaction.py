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
_URL_PASSWORD = re.compile(r"(://[^/\s:@]{0,200}:)[^/\s]{1,2000}@")
# Masking anything shorter would garble ordinary words.
_SHORTEST_SECRET = 6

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
    for secret in sorted(_known_secrets.copy(), key=len, reverse=True):
        text = text.replace(secret, _MASK)
    return _URL_PASSWORD.sub(rf"\1{_MASK}@", _SECRET_SHAPES.sub(_MASK, text))
