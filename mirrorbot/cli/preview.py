"""`mirrorbot preview`."""

from dataclasses import asdict
from pathlib import Path

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.conflict_reports import conflict_report, summary_of
from mirrorbot.cli.output import print_json
from mirrorbot.cli.reports import at_risk_lines
from mirrorbot.errors import UsageError
from mirrorbot.home import Home

_IN_JSON = ("path", "kind", "resolution", "note")


@click.command(
    short_help="Show what merging a revision would do, and change nothing.",
    epilog="""\b
Examples:
  mirrorbot preview upstream/main
  mirrorbot preview v2.1.0 --fork vendor --repo ../jax.git --json
  mirrorbot preview upstream/main --show go.mod""",
)
@click.argument("upstream", metavar="UPSTREAM_REV")
@click.option("--fork", default="HEAD", metavar="REV", help="The fork's revision.  [default: HEAD]")
@click.option(
    "--repo",
    type=click.Path(path_type=Path),
    default=".",
    metavar="PATH",
    shell_complete=completion.folders,
    help="A checkout or a bare repository.  [default: here]",
)
@click.option("--full", is_flag=True, help="Show every diff and every name at risk.")
@click.option("--show", metavar="PATH", help="Print only this file, as resolved or suggested.")
@click.option(
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also apply the `resolvers` of this config.  [default: none]",
)
@options.json_option
def command(
    upstream: str,
    fork: str,
    repo: Path,
    full: bool,
    show: str | None,
    config_path: Path | None,
    as_json: bool,
) -> None:
    """Show the conflicts of merging UPSTREAM_REV into the fork, how mirrorbot would resolve
    them, and the names at risk.

    It needs no remote, config or token, and changes nothing in the repository. The exit status
    is 3 if a file is left for a person.
    """
    from mirrorbot.cli.local_rules import configured_by
    from mirrorbot.sync.operations.preview import preview

    if show is not None and as_json:
        raise UsageError("--show prints a file, so it cannot go with --json.")
    repo, home = repo.expanduser(), Home.from_environment()
    found = preview(repo, fork, upstream, home, configured_by(config_path, repo, None, home), show)
    if found.shown is not None:
        click.echo(found.shown, nl=False)
        return
    if as_json:
        print_json(
            fork_commit=found.fork_commit,
            upstream_commit=found.upstream_commit,
            conflicts=[
                {k: v for k, v in asdict(c).items() if k in _IN_JSON} for c in found.conflicts
            ],
            at_risk=[asdict(risk) for risk in found.at_risk],
        )
    else:
        lines = [
            *conflict_report(found.conflicts, full=full),
            *at_risk_lines(found.at_risk, full=full),
        ]
        summary = summary_of(found.conflicts) if found.has_news else "The fork has it already."
        click.echo("\n".join([*lines, "", summary] if lines else [summary]))
    if not all(conflict.is_resolved for conflict in found.conflicts):
        click.get_current_context().exit(3)
