"""The places that a digest can go, behind one way of sending to them."""

import sys
from pathlib import Path

from mirrorbot.delivery.destinations import files, web
from mirrorbot.delivery.destinations.failure import PostFailed
from mirrorbot.render.digests import DigestFormat
from mirrorbot.settings.model import Digest
from mirrorbot.settings.secrets import reveal
from mirrorbot.store.records import Post

__all__ = ["PostFailed", "format_of", "require_reachable", "send_next_part"]


def format_of(digest: Digest) -> DigestFormat:
    if digest.slack_webhook is not None or digest.slack_channel is not None:
        return "slack"
    return "markdown" if digest.webhook is None else "json"


def require_reachable(digest: Digest) -> None:
    """Raise if this process lacks what it takes even to try."""
    digest.require_variables()
    for secret in (digest.slack_webhook, digest.slack_token, digest.webhook, digest.webhook_secret):
        reveal(secret)
    if digest.job_summary:
        files.job_summary_file()


def send_next_part(digest: Digest, post: Post, timeout: float) -> str | None:
    """Returns the thread that the part began, if any."""
    if post.format != format_of(digest):
        raise PostFailed(f"This post was made for a {post.format} destination.", rejected=True)
    part = post.parts[post.parts_sent]
    if digest.slack_channel is not None:
        return web.post_as_slack_bot(digest, part, post.thread, timeout)
    if digest.slack_webhook is not None:
        web.post_to_slack_webhook(reveal(digest.slack_webhook), part, timeout)
    elif digest.webhook is not None:
        web.post_signed(
            reveal(digest.webhook), reveal(digest.webhook_secret), post.key, part, timeout
        )
    elif digest.markdown_folder is not None:
        files.add_entry(digest.markdown_folder / f"{part['date']}.md", post.key, part)
    elif digest.job_summary:
        files.append_to_job_summary(post.key, part)
    elif digest.markdown in ("-", None):
        _print(part["text"])
    else:
        files.add_entry(Path(digest.markdown), post.key, part)
    return None


def _print(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except (OSError, UnicodeError) as error:
        raise PostFailed(f"Cannot write to standard output: {error}") from error
