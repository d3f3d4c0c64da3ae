"""The places that a digest can go.

To add one, write a subclass of `Destination` in a file of its own, give it a line in `_BY_KEY`,
and add its keys to `Digest` and `DESTINATION_KEYS` in settings/model.py.
"""

from pkgutil import resolve_name

from mirrorbot.delivery.destinations.base import Destination, PostFailed
from mirrorbot.settings.model import Digest
from mirrorbot.sync.context import SyncContext

__all__ = ["Destination", "PostFailed", "destination_for"]

_BY_KEY = {
    "markdown": "markdown:markdown_destination",
    "markdown_folder": "markdown:MarkdownFolder",
    "job_summary": "job_summary:JobSummary",
    "slack_webhook": "slack:SlackWebhook",
    "slack_channel": "slack:SlackBot",
    "webhook": "webhook:Webhook",
}


def destination_for(digest: Digest, context: SyncContext) -> Destination:
    # The key is missing only where its variable is unset, which `check` reports.
    key = next(iter(digest.destination_keys), "markdown")
    destination: Destination = resolve_name(f"{__name__}.{_BY_KEY[key]}")(digest, context)
    return destination
