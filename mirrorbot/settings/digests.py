"""Checks a digest's destination, and gives it a name that lasts."""

from collections.abc import Iterator
from hashlib import sha256

from pydantic import SecretStr

from mirrorbot.settings.document import Section
from mirrorbot.settings.model import Digest
from mirrorbot.settings.secrets import UnsetSecret
from mirrorbot.settings.variables import VARIABLE

DESTINATIONS = (
    "markdown",
    "markdown_folder",
    "job_summary",
    "slack_webhook",
    "slack_channel",
    "webhook",
)
_NEEDED_BY = {"slack_token": "slack_channel", "webhook_secret": "webhook"}


def contradictions(digest: Digest) -> Iterator[str]:
    chosen = _destinations(digest)
    if not chosen and not digest.unset_variables:
        yield f"missing key: a digest needs one of {', '.join(DESTINATIONS)}"
    if len(chosen) > 1:
        yield f"a digest has one destination; start another with `- {chosen[1]}:`"
    for key, destination in _NEEDED_BY.items():
        given = getattr(digest, key) is not None
        if destination in chosen and not given:
            yield f"missing key `{key}`, which `{destination}` needs"
        if given and chosen and destination not in chosen:
            yield f"`{key}` has no use without `{destination}`; remove it"
    for key in ("slack_webhook", "webhook"):
        if not _may_be_url(getattr(digest, key)):
            yield f"`{key}` must be a URL that starts with https://"


def default_name(digest: Digest, written: Section) -> str:
    """Made from the destination as written, so a variable's value plays no part in it."""
    key = next(iter(_destinations(digest)), "job_summary")
    if key == "job_summary":
        return key
    text = written[key].strip()
    if isinstance(getattr(digest, key), SecretStr):
        variable = VARIABLE.fullmatch(text)
        text = variable["name"] if variable else sha256(text.encode()).hexdigest()[:12]
    return f"{key}:{text}"


def _destinations(digest: Digest) -> list[str]:
    return [key for key in DESTINATIONS if getattr(digest, key) not in (None, False)]


def _may_be_url(secret: SecretStr | None) -> bool:
    if secret is None or isinstance(secret, UnsetSecret):
        return True
    return secret.get_secret_value().startswith(("https://", "http://"))
