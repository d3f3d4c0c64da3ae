"""`mirrorbot status`."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mirrorbot.cli import options
from mirrorbot.cli.output import plain, print_json, print_table, warn
from mirrorbot.errors import MirrorbotError
from mirrorbot.home import Home
from mirrorbot.wording import counted, span

if TYPE_CHECKING:
    from mirrorbot.delivery.status import DeliveryStatus, MirrorStatus
    from mirrorbot.settings.model import Config
    from mirrorbot.store import Store

_TIMES = ("behind_since", "last_run", "last_success", "oldest", "retry_at", "problem_since")


@click.command(
    epilog="""\b
Examples:
  mirrorbot status
  mirrorbot status --json | jq '.mirrors[] | select(.attention)'"""
)
@click.option("--all", "everything", is_flag=True, help="Add mirrors that the config lacks.")
@options.config_option
@options.json_option
def command(everything: bool, config_path: Path | None, as_json: bool) -> None:
    """Show how each mirror stands, and digests that have not arrived.

    It reads what earlier runs recorded, and contacts no repository but the state_repository.
    """
    from mirrorbot.delivery.branches import known_mirrors
    from mirrorbot.delivery.status import delivery_statuses, mirror_statuses
    from mirrorbot.store import Store

    config, now = options.read_config(config_path), time.time()
    with Store.open(config, Home.from_environment(), create=False) as store:
        write_problem = store.database.write_problem()
        if config.state_repository and not write_problem:
            write_problem = _pull_state(store, config)
        states, posts = store.mirrors.states(), store.outbox.pending()
        problems = store.digest_runs.problems()
    mirrors = known_mirrors(config, states, everything=everything)
    rows = mirror_statuses(mirrors, states, now)
    deliveries = delivery_statuses(config.digests, posts, problems)
    if as_json:
        print_json(
            mirrors=list(map(_as_json, rows)),
            deliveries=list(map(_as_json, deliveries)),
            database_problem=write_problem,
        )
    elif rows:
        headers = ("Mirror", "Branch", "Outcome", "Lag", "Last success", "Pull request", "Reason")
        print_table(headers, [_mirror_cells(row, now) for row in rows])
    if deliveries and not as_json:
        click.echo()
        cells = [_delivery_cells(delivery, now) for delivery in deliveries]
        print_table(("Destination", "Not delivered", "Next try", "Error"), cells)
    if write_problem and not as_json:
        click.echo(
            plain(f"The state cannot be written, so this may be out of date. {write_problem}")
        )
    if not states:
        warn(f"No run is recorded in {store.database.name}; `mirrorbot sync` makes the first.")
    if others := {state.mirror for state in states} - {mirror.name for mirror in mirrors}:
        warn(f"--all adds {counted(len(others), 'mirror')} that this config does not list.")


def _pull_state(store: "Store", config: "Config") -> str | None:
    """Read the state repository into the store. Returns the reason if that fails."""
    from mirrorbot.delivery.state import share_state

    try:
        share_state(store, options.new_context(config))
        store.shared.pull()
    except MirrorbotError as error:
        return str(error)
    return None


def _as_json(row: "MirrorStatus | DeliveryStatus") -> dict[str, Any]:
    times = {
        key: datetime.fromtimestamp(value, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for key, value in vars(row).items()
        if key in _TIMES and value is not None
    }
    return vars(row) | times


def _mirror_cells(row: "MirrorStatus", now: float) -> list[str]:
    outcome = row.outcome or "-"
    if row.attention == "resolved":
        outcome = f"{outcome} (resolved, needs a look)"
    elif row.attention and row.attention != outcome:
        outcome = f"{outcome} ({row.attention.replace('-', ' ')})"
    lag = "-" if row.behind is None else "none"
    if row.behind:
        age = f", {span(now - row.behind_since)}" if row.behind_since else ""
        lag = counted(row.behind, "commit") + age
    return [
        row.mirror,
        row.branch or "-",
        outcome,
        lag,
        "never" if row.last_success is None else f"{span(now - row.last_success)} ago",
        row.pull_request_url or "-",
        " Warning: ".join([row.reason, *row.warnings]),
    ]


def _delivery_cells(row: "DeliveryStatus", now: float) -> list[str]:
    if not row.pending:
        failing = f"digests failing for {span(now - row.oldest)}"
        return [row.destination, failing, "with the next digest", row.problem or "-"]
    if row.retry_at is None:
        next_try = "never: not in the config (see `digest --discard`)"
    else:
        next_try = f"in {span(row.retry_at - now)}" if row.retry_at > now else "on the next run"
    waiting = f"{counted(row.pending, 'post')} waiting for {span(now - row.oldest)}"
    return [
        row.destination,
        waiting,
        next_try,
        " ".join(filter(None, [row.error, row.problem])) or "-",
    ]
