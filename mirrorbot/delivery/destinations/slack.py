"""Slack, through an incoming webhook or as a bot: what is sent, and what the replies mean."""

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mirrorbot.delivery.destinations.base import Destination, PostFailed
from mirrorbot.delivery.destinations.transport import SUCCESSES, failure, post_json
from mirrorbot.settings.secrets import reveal
from mirrorbot.store.records import Post

if TYPE_CHECKING:
    from requests import Response

Message = Mapping[str, Any]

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


class _Slack(Destination):
    format = "slack"
    # Slack takes one message a second in a channel, and does not promise to show a burst.
    pause = 1.0

    def _post(self, url: str, message: Message, headers: Mapping[str, str]) -> "Response":
        response = post_json("Slack", url, json.dumps(message).encode(), headers, self.timeout)
        reply = _json_in(response)
        if response.status_code not in SUCCESSES or reply.get("ok") is False:
            said = str(reply.get("error", response.text)).strip()
            raise _failure(response, said if _ERROR_CODE.fullmatch(said) else "")
        return response


class SlackWebhook(_Slack):
    def send(self, part: Message, post: Post) -> None:
        response = self._post(reveal(self.digest.slack_webhook) or "", part, {})
        if response.text.lstrip().startswith("<"):
            raise PostFailed("The reply was a web page; check slack_webhook and any proxy.")


class SlackBot(_Slack):
    threaded = True

    def send(self, part: Message, post: Post) -> str:
        try:
            return self._say({**part, "thread_ts": post.thread} if post.thread else part)
        except _ThreadClosed:
            if not post.thread:
                raise
            return self._say(part)

    def _say(self, message: Message) -> str:
        response = self._post(
            f"{self.digest.slack_api_url}/chat.postMessage",
            {**message, "channel": self.digest.slack_channel},
            {"Authorization": f"Bearer {reveal(self.digest.slack_token)}"},
        )
        if (reply := _json_in(response)).get("ok") is not True:
            raise PostFailed("The reply was not Slack's; check slack_api_url and any proxy.")
        return str(reply.get("ts", ""))


def _json_in(response: "Response") -> dict[str, Any]:
    try:
        return {**response.json()}
    except (ValueError, TypeError):
        return {}


def _failure(response: "Response", code: str) -> PostFailed:
    failed = failure(
        "Slack",
        response,
        code=code,
        remedy=_REMEDIES.get(code, ""),
        server_error=code in _SERVER_ERRORS,
        rate_limited=code in ("ratelimited", "rate_limited"),
    )
    kind = _ThreadClosed if code in _ABOUT_THE_THREAD else PostFailed
    rejected = failed.rejected or bool(_ABOUT_CONTENT.search(code))
    return kind(str(failed), retry_after=failed.retry_after, rejected=rejected)
