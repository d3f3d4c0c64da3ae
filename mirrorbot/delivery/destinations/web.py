"""Slack and signed webhooks. Their URLs are secrets, so no error quotes one."""

import hmac
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mirrorbot.delivery.destinations.failure import PostFailed
from mirrorbot.settings.model import Digest
from mirrorbot.settings.secrets import reveal

if TYPE_CHECKING:
    from requests import Response

_USUAL_WAIT = 60
_LONGEST_WAIT = 24 * 3600
# Anything longer than a bare code may be a page that repeats the URL.
_ERROR_CODE = re.compile(r"[a-z_]{1,60}")
_ABOUT_CONTENT = re.compile(r"invalid_(blocks|payload|attachments)|too_long|no_text|too_many_")
_REMEDIES = {
    "channel_not_found": "check the channel's name, and that the app may post there",
    "not_in_channel": "invite the app to the channel",
    "is_archived": "choose a channel that is not archived",
    "channel_is_archived": "make a webhook for a channel that is not archived",
    "invalid_auth": "check slack_token",
    "token_revoked": "check slack_token",
    "missing_scope": "give the app the chat:write scope",
    "invalid_token": "the webhook is no longer valid, so make a new one",
    "no_service": "the webhook is no longer valid, so make a new one",
}


def post_to_slack_webhook(url: str, message: Mapping[str, Any], timeout: float) -> None:
    _post("Slack", url, json.dumps(message).encode(), {}, timeout)


def post_as_slack_bot(
    digest: Digest, message: Mapping[str, Any], thread: str | None, timeout: float
) -> str:
    where = {"channel": digest.slack_channel} | ({"thread_ts": thread} if thread else {})
    reply = _post(
        "Slack",
        f"{digest.slack_api_url}/chat.postMessage",
        json.dumps({**message, **where}).encode(),
        {"Authorization": f"Bearer {reveal(digest.slack_token)}"},
        timeout,
    )
    if reply.get("ok") is not True:
        raise PostFailed("The reply was not Slack's; check slack_api_url and any proxy.")
    return str(reply.get("ts", ""))


def post_signed(
    url: str, secret: str | None, key: str, document: Mapping[str, Any], timeout: float
) -> None:
    body = json.dumps({"id": key, **document}).encode()
    headers = {"X-Mirrorbot-Delivery": key}
    if secret is not None:
        signature = hmac.new(secret.encode(), body, "sha256")
        headers["X-Mirrorbot-Signature-256"] = f"sha256={signature.hexdigest()}"
    _post("The webhook", url, body, headers, timeout)


def _post(
    who: str, url: str, body: bytes, headers: dict[str, str], timeout: float
) -> dict[str, Any]:
    import requests

    headers = {"Content-Type": "application/json; charset=utf-8", **headers}
    try:
        # A redirect would turn the POST into a GET that succeeds and delivers nothing.
        response = requests.post(url, body, headers=headers, timeout=timeout, allow_redirects=False)
    except requests.Timeout:
        raise PostFailed(f"{who} did not answer within {timeout:g} s.") from None
    except (OSError, ValueError) as error:
        raise PostFailed(f"{who} could not be reached ({type(error).__name__}).") from None
    reply: dict[str, Any] = {}
    with suppress(ValueError, TypeError):
        reply = {**response.json()}
    if not 200 <= response.status_code < 300 or reply.get("ok") is False:
        raise _refusal(who, response, str(reply.get("error", response.text)).strip())
    return reply


def _refusal(who: str, response: "Response", said: str) -> PostFailed:
    code = said if _ERROR_CODE.fullmatch(said) else ""
    message = f"{who} refused the post (HTTP {response.status_code} {code}".rstrip() + ")"
    if code in _REMEDIES:
        message += f"; {_REMEDIES[code]}"
    limited = response.status_code == 429 or code == "ratelimited"
    return PostFailed(
        f"{message}.",
        retry_after=_seconds_to_wait(response, _USUAL_WAIT if limited else 0),
        rejected=response.status_code in (400, 413, 422) or bool(_ABOUT_CONTENT.search(code)),
    )


def _seconds_to_wait(response: "Response", default: float) -> float:
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        asked = Retry().parse_retry_after(response.headers["Retry-After"])
    except (KeyError, InvalidHeader):
        return default
    return min(max(asked, 1), _LONGEST_WAIT)
