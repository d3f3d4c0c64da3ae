"""`mirrorbot digest`."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.moments import parse_since
from mirrorbot.cli.output import plain, print_json, showing_progress, warn
from mirrorbot.errors import UsageError
from mirrorbot.wording import counted, listed

if TYPE_CHECKING:
    from mirrorbot.delivery.posting import DigestRun
    from mirrorbot.settings.model import Config, Digest, Mirror
    from mirrorbot.store import Store
    from mirrorbot.sync.context import SyncContext

# Under cron the next run may be a week away, so a short Retry-After is worth sitting out.
_PATIENCE = 60.0

_name_option = partial(click.option, metavar="NAME", shell_complete=completion.digests)


@click.command(
    epilog="""\b
Examples:
  mirrorbot digest
  mirrorbot digest --due
  mirrorbot digest --dry-run
  mirrorbot digest --since 7d --only compilers --post"""
)
@_name_option("--only", multiple=True, help="Only the destination of this name.")
@click.option("--due", is_flag=True, help="Only where the destination's schedule has come round.")
@click.option("--dry-run", is_flag=True, help="Print what would be posted, and post nothing.")
@click.option(
    "--since", metavar="WHEN", help="Preview what arrived in a span (7d) or since a date."
)
@click.option("--post", is_flag=True, help="With --since, send that span, told already or not.")
@click.option("--retry", is_flag=True, help="Only send posts that failed before.")
@_name_option("--discard", help="Give up on this destination's failed posts.")
@click.option("--json", "as_json", is_flag=True, help="In a preview, print the very payloads.")
@options.config_option
def command(
    only: tuple[str, ...],
    due: bool,
    dry_run: bool,
    since: str | None,
    post: bool,
    retry: bool,
    discard: str | None,
    as_json: bool,
    config_path: Path | None,
) -> None:
    """Post what has arrived since each destination's last digest.

    It reports what `sync` has recorded, and looks at watch-only mirrors itself. With no
    destination in the config it prints Markdown. Exits with 1 if a post failed; the post is kept.
    """
    from mirrorbot.delivery.digests import is_due, retry_posts
    from mirrorbot.delivery.sending import Urgency
    from mirrorbot.delivery.state import share_state
    from mirrorbot.store import Store

    moment = None if since is None else parse_since(since).timestamp()
    preview = dry_run or (since is not None and not post)
    if post and since is None:
        raise UsageError("--post needs --since; without both, `digest` posts what is new.")
    if due and since is not None:
        raise UsageError("--due and --since do not go together.")
    if sum((preview or post or due, retry, discard is not None)) > 1:
        raise UsageError("--retry and --discard go neither together nor with a preview or --due.")
    if as_json and not preview:
        raise UsageError("--json needs --dry-run, or --since without --post.")
    context = options.new_context(options.read_config(config_path))
    digests = _destinations(context.config, only)
    with Store.open(context.config, context.home, create=not preview) as store:
        share_state(store, context).shared.pull()
        if discard is not None:
            _discard(store, discard)
            return
        chosen = [
            d for d in digests if not retry and (not due or is_due(d, store, context.clock()))
        ]
        runs = _run(chosen, store, context, moment, preview=preview) if chosen else []
        if not preview:
            others = [digest for digest in digests if digest not in chosen]
            runs += retry_posts(others, context, store, Urgency(retry, _PATIENCE))
    for run in runs:
        _report(run, show_preview=not as_json, since=since)
    if due and not chosen:
        _say("No digest is due.")
    if as_json:
        print_json(previews=[{"destination": r.digest.name, "parts": r.preview} for r in runs])
    sys.exit(1 if any(run.problems for run in runs) else 0)


def _run(
    digests: "Sequence[Digest]",
    store: "Store",
    context: "SyncContext",
    since: float | None,
    *,
    preview: bool,
) -> "list[DigestRun]":
    from mirrorbot.delivery.digests import preview_digests, run_digests
    from mirrorbot.delivery.pruning import prune

    mirrors = _mirrors(digests, store, context, explain=since is None)
    # The progress bar would swallow a digest that is printed while it shows.
    printing = not preview and any(digest.markdown == "-" for digest in digests)
    with nullcontext() if printing else showing_progress() as context.progress:
        if preview:
            return preview_digests(digests, mirrors, context, store, since=since)
        runs = run_digests(digests, mirrors, context, store, patience=_PATIENCE, since=since)
        for problem in prune(mirrors, context, store).problems:
            warn(problem)
    return runs


def _destinations(config: "Config", names: Sequence[str]) -> "list[Digest]":
    from mirrorbot.settings.model import Digest

    digests = config.digests or (Digest(name="markdown:-", markdown="-"),)
    by_name = {digest.name: digest for digest in digests}
    if unknown := [name for name in names if name not in by_name]:
        raise UsageError(f"No destination is named {unknown[0]}, only {listed(list(by_name))}.")
    return [digest for digest in digests if not names or digest.name in names]


def _mirrors(
    digests: "Sequence[Digest]", store: "Store", context: "SyncContext", *, explain: bool
) -> "list[Mirror]":
    """List the known mirrors.

    Also warns of whatever would leave a digest empty for no good reason.
    """
    from mirrorbot.delivery.branches import known_mirrors

    states = store.mirrors.states()
    mirrors = known_mirrors(context.config, states)
    recorded = {state.mirror for state in states}
    new = [mirror for mirror in mirrors if mirror.name not in recorded]
    watched = [mirror.name for mirror in new if mirror.fork is None]
    if explain and not store.cursors.destinations() and not context.config.state_repository:
        warn(
            f"Found no state from an earlier digest in {store.database.name}. Unless this is the "
            "first, keep MIRRORBOT_HOME between runs or set state_repository."
        )
    if not mirrors:
        warn("There is no mirror to report on; run `mirrorbot sync`, or name a --config.")
    if forks := [mirror.name for mirror in new if mirror.fork]:
        warn(f"No sync of {listed(forks, 5)} is recorded yet; run `mirrorbot sync`.")
    if watched and explain:
        warn(
            f"The first digest of {listed(watched, 5)} only notes where upstream stands; "
            "`--since 7d` shows the past week."
        )
    for digest in digests:
        if mirrors and not any(map(digest.covers, mirrors)):
            warn(f"{digest.name}: its `mirrors` match no mirror.")
    return mirrors


def _discard(store: "Store", name: str) -> None:
    if not (posts := store.outbox.pending(name)):
        raise UsageError(f"{name} has no post waiting; `mirrorbot status` lists those that have.")
    for post in posts:
        store.outbox.remove(post)
    _say(f"{name}: discarded {counted(len(posts), 'post')}.")


def _report(run: "DigestRun", *, show_preview: bool, since: str | None) -> None:
    from mirrorbot.render.digests import as_text

    name = run.digest.name
    if run.preview:
        _say(f"{name}: a preview; nothing is posted.")
        if show_preview:
            click.echo(as_text(run.preview, run.format))
    elif run.posted:
        _say(f"{name}: posted {counted(run.posted, 'digest')}.")
    elif run.left_to_another:
        _say(f"{name}: another run is sending what is new.")
    elif run.outside_areas and not run.problems:
        areas = listed(run.digest.areas) or "its paths"
        commits = counted(run.outside_areas, "commit")
        _say(f"{name}: nothing new in {areas}; {commits} arrived in other areas.")
    elif since and run.completed and not run.problems:
        _say(f"{name}: nothing to send since {since}.")
    elif not run.problems:
        _say(f"{name}: nothing new." if since is None else f"{name}: nothing since {since}.")
    for problem in (*run.problems, *run.warnings):
        warn(f"{name}: {problem}")


def _say(message: str) -> None:
    click.echo(plain(message), err=True)
