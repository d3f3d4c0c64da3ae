"""`mirrorbot sync`."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.output import exit_status, plain, print_json, showing_progress, warn
from mirrorbot.cli.reports import print_next_step, print_results
from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.settings.files import is_fork_config

if TYPE_CHECKING:
    from mirrorbot.jobs.sync_job import MirrorRun
    from mirrorbot.settings.model import Mirror
    from mirrorbot.sync.context import SyncContext

_LINES_BESIDE_CONFLICTS = 20
_WITH_NEWS = (Outcome.SYNCED, Outcome.PROPOSED, Outcome.CONFLICT)
_LEFT_PROPOSED = (
    Cause.RESOLUTIONS_NEED_REVIEW,
    Cause.CONFLICT_MARKERS,
    Cause.COMMAND_PENDING,
    Cause.VERIFY_FAILED,
    Cause.FORK_FAILS_TOO,
)


@click.command(
    epilog="""\b
Examples:
  mirrorbot sync acme/tensorflow
  mirrorbot sync acme/jax --upstream jax-ml/jax --to 'jax-v*' --method merge
  mirrorbot sync git@example.com:jax.git --upstream ../jax --keep '.github/**' --dry-run
  mirrorbot sync acme/jax --branch vendor/v0.8.1 --from vendor/v0.8.0 --to jax-v0.8.1
  mirrorbot sync --json"""
)
@click.argument("fork", required=False, shell_complete=completion.forks)
@options.upstream_option
@options.branch_option
@options.upstream_branch_option
@click.option(
    "--from", "old_branch", metavar="BRANCH", help="Create --branch from this branch's patches."
)
@options.to_option
@options.method_option
@options.keep_option
@click.option(
    "--tags", metavar="GLOB", multiple=True, help="Copy upstream's matching tags; !GLOB excludes."
)
@click.option("--no-pull-request", is_flag=True, help="Use git alone, as on a plain remote.")
@click.option("--blobless", is_flag=True, help="Fetch files only as they are needed.")
@click.option("--redo", is_flag=True, help="Sync what was undone or closed unmerged.")
@click.option("--accept-rewrite", is_flag=True, help="Go on although upstream rewrote its history.")
@click.option("--full", is_flag=True, help="List every change, and every commit of a conflict.")
@options.config_option
@options.dry_run_option
@options.json_option
def command(
    fork: str | None,
    config_path: Path | None,
    old_branch: str | None,
    no_pull_request: bool,
    blobless: bool,
    redo: bool,
    accept_rewrite: bool,
    full: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Sync one fork, or every mirror in the config file.

    FORK and REPO are owner/name on GitHub, a git URL or a path. Upstream's new commits go to the
    branch mirrorbot/BRANCH, with a pull request where the fork has a forge; the method says what
    happens next. Exits with 1 if a mirror failed, and with 3 if a person is needed.
    """
    from mirrorbot.sync.context import Consent

    flags |= {"pull_request": False if no_pull_request else None, "blobless": blobless or None}
    if old_branch is not None and not (fork and flags["branch"] and old_branch):
        raise UsageError("--from needs a FORK, the old branch, and the new one as --branch.")
    mirrors, context, runs = _prepare(config_path, fork, flags, old_branch, dry_run=dry_run)
    context.consent = Consent(redo, accept_rewrite, old_branch)
    # An after-sync digest may be printed, and must not end up inside the JSON.
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        results, recorded = _run(runs, mirrors, context, dry_run=dry_run)
    if as_json:
        print_json(results=[result.to_json() for result in results])
    else:
        if (fork or dry_run or full) and len(results) == len(mirrors) == 1:
            print_changelog(mirrors[0], context, results[0], full=full)
        print_results(results, full=full)
        if len(results) == len(mirrors) == 1:
            print_next_step(mirrors[0], results[0], config_path)
    if not results:
        cause = "No rule of this config applies to the fork" if fork else "The App found no fork"
        warn(f"{cause}, so there was nothing to sync.")
    sys.exit(exit_status(results) if recorded else 1)


def _prepare(
    config_path: Path | None,
    fork: str | None,
    flags: dict[str, Any],
    old_branch: str | None,
    *,
    dry_run: bool,
) -> "tuple[list[Mirror], SyncContext, Iterator[MirrorRun]]":
    """The runs happen as they are taken. An App's pass finds its mirrors only then."""
    from mirrorbot.cli.choosing import adjuster, choose_mirrors, with_recorded_upstream
    from mirrorbot.jobs.finishing import with_commands_run
    from mirrorbot.jobs.sync_job import run_mirror

    is_whole = not fork and not (config_path and is_fork_config(config_path))
    if is_whole and (config := options.read_config(config_path)).app:
        from mirrorbot.fleet.one_pass import FleetPass

        context = options.new_context(config)
        fleet_pass = FleetPass(context, adjuster(config, **flags), warn, dry_run=dry_run)
        return fleet_pass.mirrors, context, fleet_pass.run()
    mirrors, context = choose_mirrors(config_path, fork, **flags)
    if fork:
        mirrors = [with_recorded_upstream(mirror, context, old_branch) for mirror in mirrors]
    runs = (run_mirror(mirror, context, dry_run=dry_run) for mirror in mirrors)
    return mirrors, context, with_commands_run(runs)


def _run(
    work: "Iterator[MirrorRun]", mirrors: "list[Mirror]", context: "SyncContext", *, dry_run: bool
) -> tuple[list[SyncResult], bool]:
    from mirrorbot.jobs.sync_job import pull_state, push_state, tidy_up

    with showing_progress() as context.progress:
        if not dry_run:
            pull_state(context)
        runs = list(work)
        tidying = [] if dry_run else tidy_up(mirrors, context)
        unpushed = None if dry_run else push_state(context)
    context.progress = None
    store_errors = list(filter(None, [*(run.store_error for run in runs), unpushed]))
    for message in dict.fromkeys([*store_errors, *(w for r in runs for w in r.warnings), *tidying]):
        warn(message)
    return [result for run in runs for result in run.results], not store_errors


def print_changelog(
    mirror: "Mirror", context: "SyncContext", result: SyncResult, *, full: bool = False
) -> None:
    """Show what is new when no pull request does."""
    from mirrorbot.render.changelogs import render_changelog
    from mirrorbot.sync.arrivals import changelog_of_result

    has_news = result.landed or result.outcome in _WITH_NEWS or result.cause in _LEFT_PROPOSED
    if not (has_news and result.new_commits and result.before) or (
        result.pull_request and not result.dry_run
    ):
        return
    try:
        changelog = changelog_of_result(mirror, context, result)
        text = render_changelog(
            changelog,
            "markdown",
            title=f"{result.branch} from upstream's {result.upstream_branch}",
            web_url=result.upstream_web_url,
            full=full,
            templates=context.config.templates,
        )
    except MirrorbotError as error:
        warn(f"The changelog could not be shown: {error}")
        return
    if result.conflicts and not full and text.count("\n") > _LINES_BESIDE_CONFLICTS:
        text = f"{plain(changelog.summary)}\n`--full` shows the changelog.\n"
    click.echo(text)
