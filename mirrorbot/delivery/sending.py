"""Empties one destination's outbox, in order, and keeps whatever does not get through."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from mirrorbot.delivery.destinations import PostFailed, send_next_part
from mirrorbot.settings.model import Digest
from mirrorbot.store.outbox import LEASE_SECONDS, Outbox
from mirrorbot.store.records import Post

_FIRST_BACK_OFF = 30
_LONGEST_BACK_OFF = 3600
# Connecting and reading may each take this long, and both must end inside the lease.
_LONGEST_TIMEOUT = LEASE_SECONDS / 3

_Outcome = Post | Literal["arrived", "taken"]
"""The post if it is still in the outbox, or `taken` if another sender has it."""


@dataclass(frozen=True)
class Urgency:
    skip_back_off: bool = False
    """Try a failed post now. A wait that the destination asked for is still obeyed."""
    patience: float = 0
    """Seconds to spend sitting out such waits, where no scheduler would come back soon."""


@dataclass
class Sent:
    posts: int = 0
    kept: list[Post] = field(default_factory=list)
    """Posts that have failed and are still in the outbox."""
    left_to_another: bool = False


def send_pending(digest: Digest, outbox: Outbox, timeout: float, urgency: Urgency) -> Sent:
    """Send the destination's posts in order, as far as they go through."""
    sent, give_up_at = Sent(), time.monotonic() + urgency.patience
    for post in _oldest_first(outbox, digest.name):
        outcome = _send(digest, outbox, post, min(timeout, _LONGEST_TIMEOUT), urgency, give_up_at)
        if outcome == "arrived":
            sent.posts += 1
        elif outcome == "taken":
            # Whoever has it will go on to the later ones too.
            sent.left_to_another = True
            break
        else:
            sent.kept += [outcome] if outcome.error else []
            if not outcome.rejected:
                break
    return sent


def seconds_until_retry(post: Post, now: float) -> float:
    """How long the post still has to wait. More than was meant shows a clock that was set back."""
    left = post.retry_at - now
    return left if 0 < left <= post.wait + 1 else 0


def _oldest_first(outbox: Outbox, destination: str) -> Iterator[Post]:
    """Read each post only when its turn comes, also those that are queued meanwhile."""
    seen: set[str] = set()
    while keys := [key for key in outbox.keys(destination) if key not in seen]:
        seen.update(keys)
        yield from filter(None, map(outbox.get, keys))


def _send(
    digest: Digest, outbox: Outbox, post: Post, timeout: float, urgency: Urgency, give_up_at: float
) -> _Outcome:
    """Try the post if it is due, and again after each Retry-After that ends by `give_up_at`."""
    while True:
        wait = seconds_until_retry(post, time.time())
        if wait and post.not_before:
            if time.monotonic() + wait > give_up_at:
                return post
            time.sleep(wait)
        elif wait and not urgency.skip_back_off:
            return post
        outcome = _attempt(digest, outbox, post, timeout)
        if not (isinstance(outcome, Post) and outcome.not_before):
            return outcome
        post = outcome
        if time.monotonic() > give_up_at:
            return post


def _attempt(digest: Digest, outbox: Outbox, pending: Post, timeout: float) -> _Outcome:
    with outbox.sender() as sender:
        post = outbox.claim(pending, sender)
        while post:
            try:
                thread = send_next_part(digest, post, timeout)
            except PostFailed as failure:
                outbox.release(post, failed := _after_failure(post, failure))
                return failed
            if post.parts_sent + 1 == len(post.parts):
                outbox.remove(post)
                return "arrived"
            post = outbox.note_part_sent(post, thread)
    return "taken"


def _after_failure(post: Post, failure: PostFailed) -> Post:
    now = time.time()
    wait = failure.retry_after or min(_FIRST_BACK_OFF * 2**post.attempts, _LONGEST_BACK_OFF)
    return replace(
        post,
        leased_to=None,
        leased_until=None,
        attempts=post.attempts + 1,
        error=str(failure),
        rejected=failure.rejected,
        retry_at=now + wait,
        wait=wait,
        not_before=now + wait if failure.retry_after else 0,
    )
