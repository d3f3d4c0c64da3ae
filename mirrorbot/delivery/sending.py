"""Empties one destination's outbox, in order, and keeps whatever does not get through."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from mirrorbot.delivery.destinations import Destination, PostFailed
from mirrorbot.store.outbox import Outbox
from mirrorbot.store.records import Post

_FIRST_BACK_OFF = 30
_LONGEST_BACK_OFF = 3600

# By destination, in monotonic time. It outlasts a sender, since a pass may post after each sync.
_next_part_at: dict[str, float] = {}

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


def send_pending(destination: Destination, outbox: Outbox, urgency: Urgency) -> Sent:
    """Send the destination's posts in order, as far as they go through."""
    sent, sender = Sent(), _Sender(destination, outbox, urgency)
    for post in _oldest_first(outbox, destination.digest.name):
        outcome = sender.send(post)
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


class _Sender:
    def __init__(self, destination: Destination, outbox: Outbox, urgency: Urgency) -> None:
        self._destination, self._outbox, self._urgency = destination, outbox, urgency
        self._give_up_at = time.monotonic() + urgency.patience

    def send(self, post: Post) -> _Outcome:
        """Try the post if it is due, and again after each Retry-After that patience allows."""
        while True:
            wait = seconds_until_retry(post, time.time())
            if wait and post.not_before:
                if time.monotonic() + wait > self._give_up_at:
                    return post
                time.sleep(wait)
            elif wait and not self._urgency.skip_back_off:
                return post
            outcome = self._attempt(post)
            out_of_time = time.monotonic() > self._give_up_at
            if not isinstance(outcome, Post) or not outcome.not_before or out_of_time:
                return outcome
            post = outcome

    def _attempt(self, pending: Post) -> _Outcome:
        outbox = self._outbox
        with outbox.sender() as name:
            post = outbox.claim(pending, name)
            while post:
                try:
                    thread = self._send_next_part(post)
                except PostFailed as failure:
                    outbox.release(post, failed := _after_failure(post, failure))
                    return failed
                if post.parts_sent + 1 == len(post.parts):
                    outbox.remove(post)
                    return "arrived"
                post = outbox.note_part_sent(post, thread)
        return "taken"

    def _send_next_part(self, post: Post) -> str | None:
        destination = self._destination
        if post.format != destination.format:
            raise PostFailed(f"This post was made for a {post.format} destination.", rejected=True)
        time.sleep(max(0, _next_part_at.get(destination.digest.name, 0) - time.monotonic()))
        try:
            return destination.send(post.parts[post.parts_sent], post)
        finally:
            _next_part_at[destination.digest.name] = time.monotonic() + destination.pause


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
