"""One destination's turn: compose, move its cursors together with the post, then send."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mirrorbot.delivery.branches import Branch, stored_branches
from mirrorbot.delivery.composing import AskedSpan, NextDigest, compose, explain
from mirrorbot.delivery.destinations import Destination
from mirrorbot.delivery.entries import Accounts, accounts_in
from mirrorbot.delivery.following import begin_following, first_reading, starting_at
from mirrorbot.delivery.gaps import leave_trace, new_key
from mirrorbot.delivery.sending import Urgency, send_pending
from mirrorbot.errors import MirrorbotError, TryLater
from mirrorbot.render.digest_views import DigestView
from mirrorbot.render.digests import DigestFormat, render_digest
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.store import Store
from mirrorbot.store.cursors import Reading
from mirrorbot.store.records import Post
from mirrorbot.wording import counted

_TRIES_IN_A_RACE = 5
# Every push to a state repository holds all of the unsent posts.
MOST_SHARED_POSTS = 30


@dataclass
class DigestRun:
    digest: Digest
    format: DigestFormat
    posted: int = 0
    left_to_another: bool = False
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    completed: bool = False
    """The digest was made, or there was nothing to tell. Its post may still be in the outbox."""
    preview: list[Any] = field(default_factory=list)
    """In a preview, the parts that would be sent."""
    outside_areas: int = 0
    """Commits passed over because no change of their upstream was in the destination's areas."""


def queue_digest(
    destination: Destination,
    mirrors: Sequence[Mirror],
    store: Store,
    listed_at: float,
    since: float | None = None,
) -> DigestRun:
    """Put what is new, and what arrived after `since`, in the outbox. Never raises.

    A mirror first seen after `listed_at` may be missing from `mirrors`, and is then followed from
    its start by the next digest.
    """
    digest, context = destination.digest, destination.context
    run = DigestRun(digest, destination.format)
    try:
        begin_following(digest, mirrors, store, listed_at)
        destination.check()
        _require_room(digest, store)
        for _ in range(_TRIES_IN_A_RACE):
            # Cursors first: states older than the cursors would read as commits withdrawn.
            reading = store.cursors.read(digest.name)
            branches = stored_branches(digest, mirrors, store)
            span = _span(since, branches, store)
            composed = compose(
                digest, branches, reading, context, lambda: _accounts(destination, store), span
            )
            post = _as_post(composed, destination, reading)
            if store.cursors.move(reading, composed.cursors, post, listed_at):
                if post:
                    leave_trace(post, context.home)
                run.problems, run.outside_areas = composed.problems, composed.outside_areas
                return replace(run, warnings=composed.warnings, completed=True)
        raise TryLater("Other runs kept posting here; what is left goes in the next digest.")
    except Exception as error:
        return replace(run, problems=[explain(error)])


def send_posts(destination: Destination, run: DigestRun, store: Store, urgency: Urgency) -> None:
    """Send what the outbox holds for the destination, and add how that went to `run`."""
    try:
        destination.check()
        sent = send_pending(destination, store.outbox, urgency)
    except MirrorbotError as error:
        run.problems = list(dict.fromkeys([*run.problems, str(error)]))
        return
    run.posted, run.left_to_another = sent.posts, sent.left_to_another
    run.problems += [f"{post.error} {_prospects(post)}" for post in sent.kept]


def preview_digest(
    destination: Destination, branches: Sequence[Branch], store: Store, since: float | None
) -> DigestRun:
    """Make the next digest, and write nothing.

    With `since`, neither the cursors nor a file's accounts play any part.
    """
    digest, context = destination.digest, destination.context
    run, now = DigestRun(digest, destination.format), context.clock()
    try:
        if since is not None:
            cursors = {
                branch.state.key: replace(
                    starting_at(branch, position.merged, now), dropped=position.dropped
                )
                for branch in branches
                if (position := branch.state.position)
            }
            reading, span = Reading(digest.name, cursors=cursors), _span(since, branches, store)
            composed = compose(digest, branches, reading, context, lambda: accounts_in(b""), span)
        else:
            reading = store.cursors.read(digest.name)
            reading = reading if reading.version else first_reading(digest, branches, now)
            composed = compose(
                digest, branches, reading, context, lambda: _accounts(destination, store)
            )
        run.preview = _render(destination, composed.view)
    except MirrorbotError as error:
        return replace(run, problems=[str(error)])
    run.problems, run.outside_areas = composed.problems, composed.outside_areas
    return replace(run, warnings=composed.warnings)


def _require_room(digest: Digest, store: Store) -> None:
    if store.shared.repository and len(keys := store.outbox.keys(digest.name)) >= MOST_SHARED_POSTS:
        raise TryLater(
            f"{counted(len(keys), 'post')} are undelivered, which is all that the state repository "
            "keeps; what is new goes in the first digest after them."
        )


def _span(since: float | None, branches: Sequence[Branch], store: Store) -> AskedSpan | None:
    if since is None:
        return None
    return AskedSpan(
        since, {b.state.key: store.mirrors.merged_at(b.state, since) for b in branches}
    )


def _accounts(destination: Destination, store: Store) -> Accounts:
    if (content := destination.read_back()) is None:
        return accounts_in(b"")
    posts = store.outbox.pending(destination.digest.name)
    return accounts_in(content, (post.parts[0] for post in posts if post.format == "markdown"))


def _as_post(composed: NextDigest, destination: Destination, reading: Reading) -> Post | None:
    if not (parts := _render(destination, composed.view)):
        return None
    name, now = destination.digest.name, destination.context.clock()
    return Post(name, new_key(name, reading.version + 1, now), destination.format, parts, now)


def _render(destination: Destination, view: DigestView) -> list[Any]:
    if not view.has_news:
        return []
    return render_digest(
        view,
        destination.format,
        threaded=destination.threaded,
        full=destination.digest.length == "full",
        printed=destination.printed,
        templates=destination.context.config.templates,
        template=destination.digest.template,
    )


def _prospects(post: Post) -> str:
    if post.rejected:
        discard = shlex.join(["mirrorbot", "digest", "--discard", post.destination])
        return f"The post is kept and later ones overtake it; `{discard}` drops all that wait."
    if post.not_before > time.time():
        moment = time.strftime("%H:%M:%S UTC", time.gmtime(post.not_before))
        return f"The post is kept, and the destination wants no other try before {moment}."
    return "The post is kept for a later try; `mirrorbot digest --retry` makes one now."
