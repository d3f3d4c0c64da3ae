"""`mirrorbot find`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mirrorbot.cli import completion, options
from mirrorbot.cli.output import print_json, print_table, showing_progress
from mirrorbot.errors import MirrorbotError
from mirrorbot.settings.files import find_config
from mirrorbot.wording import listed

if TYPE_CHECKING:
    from mirrorbot.sync.operations.find import Finding

_IN_FORK = {
    "present": "has it",
    "relanded": "has it (rolled back, then relanded)",
    "rolled-back": "had it, but it was rolled back",
    "absent": "does not have it",
}
_IN_UPSTREAM = {
    "present": "in upstream",
    "relanded": "relanded in upstream",
    "rolled-back": "rolled back in upstream",
    "absent": "not found in upstream",
}


@click.command(
    epilog="""\b
Examples:
  mirrorbot find 183420038
  mirrorbot find '#16400' --json
  mirrorbot find 14ba914ac6 --fork acme/jax"""
)
@click.argument("change", metavar="ID")
@click.option(
    "--fork",
    metavar="FORK",
    shell_complete=completion.forks,
    help="Look in this fork alone.  [default: every mirror]",
)
@options.upstream_option
@options.branch_option
@options.upstream_branch_option
@options.config_option
@options.json_option
def command(
    change: str, fork: str | None, config_path: Path | None, as_json: bool, **flags: Any
) -> None:
    """Say which forks have a change, and whether it was rolled back.

    ID is a changelist number or other origin id, a commit, or upstream's pull request as #123.
    """
    from mirrorbot.cli.choosing import choose_mirrors, recorded_mirrors
    from mirrorbot.sync.operations.find import Finding, Query, find_change

    query = Query.parse(change)
    is_told_where = fork or find_config(config_path) or any(flags.values())
    mirrors, context = (
        choose_mirrors(config_path, fork, **flags) if is_told_where else recorded_mirrors()
    )
    findings: list[Finding] = []
    with showing_progress() as context.progress:
        for mirror in mirrors:
            try:
                findings += find_change(mirror, context, query)
            except MirrorbotError as error:
                findings.append(
                    Finding(mirror.name, mirror.branch, "unknown", "unknown", error=str(error))
                )
    if as_json:
        print_json(id=change, results=[asdict(finding) for finding in findings])
    else:
        print_table(("Mirror", "Branch", "Fork", "Upstream", "Change"), [*map(_row, findings)])
    sys.exit(1 if any(finding.error for finding in findings) else 0)


def _row(finding: "Finding") -> tuple[str, ...]:
    where = (finding.mirror, finding.branch or "-")
    if finding.error:
        return (*where, "failed", "-", finding.error)
    if not finding.commit:
        return (*where, "-", _IN_UPSTREAM["absent"], "No change with this id was found.")
    change = f"{finding.commit[:10]} {finding.title}"
    if finding.skipped_paths:
        change += f" (the fork skipped its changes to {', '.join(finding.skipped_paths)})"
    in_fork = _IN_FORK.get(finding.in_fork or "", "-")
    if finding.missing_commits:
        in_fork = (
            f"has only part of it, without {listed([c[:10] for c in finding.missing_commits], 3)}"
        )
    return (*where, in_fork, _IN_UPSTREAM[finding.in_upstream], change)
