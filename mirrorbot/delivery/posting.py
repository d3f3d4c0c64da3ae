"""One destination's turn: compose, move its cursors together with the post, then send."""

import shlex
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mirrorbot.delivery.branches import Branch, branches_of
from mirrorbot.delivery.composing import compose, starting_at
from mirrorbot.delivery.destinations import format_of, require_reachable
from mirrorbot.delivery.sending import Urgency, send_pending
from mirrorbot.errors import MirrorbotError, TryLater
from mirrorbot.render.digest_views import DigestView
from mirrorbot.render.digests import render_digest
from mirrorbot.settings.model import Digest, Mirror
from mirrorbot.store import Store
from mirrorbot.store.cursors import Reading
from mirrorbot.store.records import BranchKey, Post
from mirrorbot.sync.context import SyncContext

_TRIES_IN_A_RACE = 5


@dataclass
class DigestRun:
    digest: Digest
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


def chosen(digest: Digest, mirrors: Sequence[Mirror]) -> list[Mirror]:
    return [m for m in mirrors if not digest.mirrors or any(map(m.is_called, digest.mirrors))]


def begin_following(digest: Digest, mirrors: Sequence[Mirror], store: Store, now: float) -> None:
    """Fix where a new destination starts, so that it misses nothing until its first post."""
    if digest.name in store.cursors.destinations():
        return
    cursors = {
        branch.state.key: starting_at(branch, position.before_last_arrival, now)
        for branch in _stored_branches(chosen(digest, mirrors), store)
        if (position := branch.state.position)
    }
    # If another run gets in first, its cursors stand.
    store.cursors.move(Reading(digest.name, 0, None, {}), cursors, None, now)


def post_digest(
    digest: Digest,
    mirrors: Sequence[Mirror],
    store: Store,
    context: SyncContext,
    urgency: Urgency,
    listed_at: float,
) -> DigestRun:
    """With no mirrors it only sends what is in the outbox. Never raises MirrorbotError.

    A mirror first seen after `listed_at` may be missing from them, and is then followed from its
    start by the next digest.
    """
    run = DigestRun(digest)
    try:
        if mirrors:
            begin_following(digest, mirrors, store, listed_at)
        require_reachable(digest)
        if mirrors:
            run = _queue(digest, chosen(digest, mirrors), store, context, listed_at)
    except MirrorbotError as error:
        run.problems.append(str(error))
    run.completed = run.completed or not (mirrors or run.problems)
    try:
        if mirrors:
            store.digest_runs.note(
                digest.name, listed_at, " ".join(run.problems), completed=run.completed
            )
        require_reachable(digest)
        timeout = context.config.timeout.total_seconds()
        sent = send_pending(digest, store.outbox, timeout, urgency)
        run.posted, run.left_to_another = sent.posts, sent.left_to_another
        run.problems += [f"{post.error} {_prospects(post)}" for post in sent.kept]
    except MirrorbotError as error:
        run.problems = list(dict.fromkeys([*run.problems, str(error)]))
    return run


def preview_digest(
    digest: Digest,
    branches: Sequence[Branch],
    store: Store,
    context: SyncContext,
    since: float | None,
) -> DigestRun:
    """Writes nothing. With `since`, the cursors play no part."""
    try:
        if since is None:
            draft = compose(digest, branches, store.cursors.read(digest.name), context)
        else:
            reading, by_date = _reading_as_of(since, digest, branches, store)
            draft = compose(digest, branches, reading, context, by_date=by_date)
        parts = _render(digest, draft.view, context) if draft.view.has_news else []
    except MirrorbotError as error:
        return DigestRun(digest, problems=[str(error)])
    return DigestRun(
        digest, problems=draft.problems, preview=parts, outside_areas=draft.outside_areas
    )


def _queue(
    digest: Digest, mirrors: Sequence[Mirror], store: Store, context: SyncContext, listed_at: float
) -> DigestRun:
    for _ in range(_TRIES_IN_A_RACE):
        # Cursors first: states older than the cursors would read as commits withdrawn.
        reading = store.cursors.read(digest.name)
        branches = _stored_branches(mirrors, store)
        draft = compose(digest, branches, reading, context)
        post = None
        if draft.view.has_news:
            parts = _render(digest, draft.view, context)
            post = Post(digest.name, uuid.uuid4().hex, format_of(digest), parts, context.clock())
        if store.cursors.move(reading, draft.cursors, post, listed_at):
            return DigestRun(
                digest, problems=draft.problems, completed=True, outside_areas=draft.outside_areas
            )
    raise TryLater("Other runs kept posting here; what is left goes in the next digest.")


def _stored_branches(mirrors: Sequence[Mirror], store: Store) -> list[Branch]:
    return branches_of(mirrors, store.mirrors.states([mirror.name for mirror in mirrors]))


def _prospects(post: Post) -> str:
    if post.rejected:
        discard = shlex.join(["mirrorbot", "digest", "--discard", post.destination])
        return f"The post is kept and later ones overtake it; `{discard}` drops all that wait."
    if post.not_before > time.time():
        moment = time.strftime("%H:%M:%S UTC", time.gmtime(post.not_before))
        return f"The post is kept, and the destination wants no other try before {moment}."
    return "The post is kept for a later try; `mirrorbot digest --retry` makes one now."


def _render(digest: Digest, view: DigestView, context: SyncContext) -> list[Any]:
    return render_digest(
        view,
        format_of(digest),
        threaded=digest.slack_channel is not None,
        templates=context.config.templates,
        template=digest.template,
    )


def _reading_as_of(
    moment: float, digest: Digest, branches: Sequence[Branch], store: Store
) -> tuple[Reading, dict[BranchKey, float]]:
    """Cursors as they would have stood then, and the branches with no run that old to go by."""
    cursors, by_date = {}, {}
    for branch in branches:
        if position := branch.state.position:
            if not (start := store.mirrors.merged_at(branch.state, moment)):
                is_new = position.first_seen_at >= moment
                start = position.first_merged if is_new else position.before_last_arrival
                by_date[branch.state.key] = moment
            dropped = next((d.earlier for d in position.drops if d.at > moment), position.dropped)
            cursors[branch.state.key] = replace(starting_at(branch, start, moment), dropped=dropped)
    return Reading(digest.name, 0, None, cursors), by_date
