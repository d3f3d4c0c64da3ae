"""Terminal output: Rich on a terminal, plain lines elsewhere."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from mirrorbot.render.escaping import plain
from mirrorbot.results import Outcome, SyncResult

if TYPE_CHECKING:
    from mirrorbot.git.transfer import Progress

__all__ = ["exit_status", "plain", "print_json", "print_table", "showing_progress", "warn"]

_COLOURS: dict[str, str] = {
    Outcome.UP_TO_DATE: "green",
    Outcome.SYNCED: "green",
    Outcome.PROPOSED: "cyan",
    Outcome.WAITING: "cyan",
    Outcome.CONFLICT: "yellow",
    Outcome.HELD: "yellow",
    Outcome.FAILED: "red",
}


def exit_status(results: Sequence[SyncResult]) -> int:
    outcomes = {result.outcome for result in results}
    if Outcome.FAILED in outcomes:
        return 1
    return 3 if any(outcome.needs_a_person for outcome in outcomes) else 0


def print_json(**fields: Any) -> None:
    click.echo(json.dumps({"schema": 1, **fields}, indent=2))


def warn(message: str) -> None:
    click.echo(f"mirrorbot: {plain(message)}", err=True)


def print_table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table. Off a terminal, each row is a line with tabs, and there is no header."""
    if not sys.stdout.isatty():
        for row in rows:
            click.echo("\t".join(map(plain, row)))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(header, overflow="fold") for header in headers), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(plain(cell), style=_COLOURS.get(cell, "")) for cell in row))
    Console().print(table)


@contextmanager
def showing_progress() -> Iterator["Progress | None"]:
    """One bar on standard error for whatever is being transferred, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn())
    with Progress(
        *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True
    ) as bars:
        task = bars.add_task("Working", total=None)

        def report(doing: str, percent: int) -> None:
            # A bar that reaches its total stops its clock, but the run goes on.
            bars.update(task, description=plain(doing), completed=percent, total=100.1)

        yield report
