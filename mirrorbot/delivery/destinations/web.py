"""Slack and signed webhooks: what is sent to them, and what their replies mean."""

import hmac
import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mirrorbot.delivery.destinations.failure import PostFailed
from mirrorbot.delivery.destinations.transport import post, seconds_to_wait
from mirrorbot.settings.model import Digest
from mirrorbot.settings.secrets import reveal

if TYPE_CHECKING:
    from requests import Response

_SUCCESSES = range(200, 300)
_SERVER_ERRORS = ("internal_error", "fatal_error", "service_unavailable")
# Anything longer than a bare code may be a page that repeats the URL.
_ERROR_CODE = re.compile(r"[a-z_]{1,60}")
_ABOUT_CONTENT = re.compile(r"invalid_(blocks|payload|attachments)|too_long|no_text|too_many_")
_ABOUT_THE_THREAD = (
    "cannot_reply_to_message",
    "restricted_action_thread_locked",
    "restricted_action_non_threadable_channel",
)
_REMEDIES = {
    "channel_not_found": "check the channel's name, and that the app may post there",
    "not_in_channel": "invite the app to the channel",
    "is_archived": "choose a channel that is not archived",
    "channel_is_archived": "make a webhook for a channel that is not archived",
    "missing_scope": "give the app the chat:write scope",
    **dict.fromkeys(
        ("action_prohibited", "restricted_action", "restricted_action_read_only_channel"),
        "ask an admin of the workspace to let the app post there",
    ),
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"),
        "check slack_token",
    ),
    **dict.fromkeys(
        ("invalid_token", "no_service", "no_team"),
        "the webhook is mistyped or no longer valid, so copy it again or make a new one",
    ),
}


class _ThreadClosed(PostFailed):
    """The channel is fine, but this thread will never take a reply."""


def post_to_slack_webhook(url: str, message: Mapping[str, Any], timeout: float) -> None:
    response = _post_to_slack(url, message, {}, timeout)
    if response.text.lstrip().startswith("<"):
        raise PostFailed("The reply was a web page; check slack_webhook and any proxy.")


def post_as_slack_bot(
    digest: Digest, message: Mapping[str, Any], thread: str | None, timeout: float
) -> str:
    where = {"channel": digest.slack_channel} | ({"thread_ts": thread} if thread else {})
    url = f"{digest.slack_api_url}/chat.postMessage"
    headers = {"Authorization": f"Bearer {reveal(digest.slack_token)}"}
    try:
        response = _post_to_slack(url, {**message, **where}, headers, timeout)
    except _ThreadClosed:
        if not thread:
            raise
        return post_as_slack_bot(digest, message, None, timeout)
    if (reply := _json_in(response)).get("ok") is not True:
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
    response = post("The webhook", url, body, headers, timeout)
    if response.status_code not in _SUCCESSES:
        raise _failure("The webhook", response)


def _post_to_slack(
    url: str, message: Mapping[str, Any], headers: Mapping[str, str], timeout: float
) -> "Response":
    response = post("Slack", url, json.dumps(message).encode(), headers, timeout)
    reply = _json_in(response)
    if response.status_code not in _SUCCESSES or reply.get("ok") is False:
        said = str(reply.get("error", response.text)).strip()
        raise _failure("Slack", response, said if _ERROR_CODE.fullmatch(said) else "")
    return response


def _json_in(response: "Response") -> dict[str, Any]:
    try:
        return {**response.json()}
    except (ValueError, TypeError):
        return {}


def _failure(who: str, response: "Response", slack_code: str = "") -> PostFailed:
    status = response.status_code
    # After a server error the post may have arrived all the same.
    verb = "failed on" if status >= 500 or slack_code in _SERVER_ERRORS else "refused"
    message = f"{who} {verb} the post (HTTP {status} {slack_code}".rstrip() + ")"
    if response.is_redirect:
        message += "; redirects are not followed, so check the URL"
    elif slack_code in _REMEDIES:
        message += f"; {_REMEDIES[slack_code]}"
    rate_limited = status == 429 or slack_code in ("ratelimited", "rate_limited")
    kind = _ThreadClosed if slack_code in _ABOUT_THE_THREAD else PostFailed
    return kind(
        f"{message}.",
        retry_after=seconds_to_wait(response, rate_limited=rate_limited),
        rejected=status in (400, 413, 422) or bool(_ABOUT_CONTENT.search(slack_code)),
    )
