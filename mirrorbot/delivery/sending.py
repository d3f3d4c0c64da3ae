"""Empties one destination's outbox, in order, and keeps whatever does not get through."""

import time
from dataclasses import dataclass, field, replace

from mirrorbot.delivery.destinations import PostFailed, send_next_part
from mirrorbot.settings.model import Digest
from mirrorbot.store.outbox import LEASE_SECONDS, Outbox
from mirrorbot.store.records import Post

_FIRST_BACK_OFF = 30
_LONGEST_BACK_OFF = 3600
# Connecting and reading may each take this long, and both must end inside the lease.
_LONGEST_TIMEOUT = LEASE_SECONDS / 3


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
    sent = Sent()
    give_up_at = time.time() + urgency.patience
    passed_over: set[str] = set()
    while pending := [p for p in outbox.pending(digest.name) if p.key not in passed_over]:
        post = pending[0]
        if _wait_until_due(post, urgency, give_up_at):
            result = _attempt(digest, outbox, post, min(timeout, _LONGEST_TIMEOUT))
            if result is True:
                sent.posts += 1
                continue
            if result is False:
                # Whoever has it will go on to the later ones too.
                sent.left_to_another = True
                break
            post = result
            if time.time() < post.not_before <= give_up_at:
                continue
        sent.kept += [post] if post.error else []
        if not post.rejected:
            break
        passed_over.add(post.key)
    return sent


def _wait_until_due(post: Post, urgency: Urgency, give_up_at: float) -> bool:
    now = time.time()
    backing_off = post.retry_at > max(now, post.not_before) and not urgency.skip_back_off
    if backing_off or post.not_before > max(now, give_up_at):
        return False
    time.sleep(max(0, post.not_before - now))
    return True


def _attempt(digest: Digest, outbox: Outbox, pending: Post, timeout: float) -> Post | bool:
    """True once it has arrived, False if another sender has it, or else the post as it failed."""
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
                return True
            post = outbox.note_part_sent(post, thread)
    return False


def _after_failure(post: Post, failure: PostFailed) -> Post:
    now = time.time()
    back_off = min(_FIRST_BACK_OFF * 2**post.attempts, _LONGEST_BACK_OFF)
    return replace(
        post,
        attempts=post.attempts + 1,
        error=str(failure),
        rejected=failure.rejected,
        retry_at=now + (failure.retry_after or back_off),
        not_before=now + failure.retry_after if failure.retry_after else 0,
    )
