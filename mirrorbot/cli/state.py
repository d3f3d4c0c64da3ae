"""`mirrorbot state`."""

from contextlib import closing
from pathlib import Path

import click

from mirrorbot.cli import options
from mirrorbot.cli.output import print_table
from mirrorbot.errors import UsageError
from mirrorbot.home import Home

_EXAMPLES = """\b
Examples:
  mirrorbot state copy
  mirrorbot state copy --from /backups/mirrorbot.db --config cluster.yml"""


@click.group(epilog=_EXAMPLES)
def command() -> None:
    """Move what mirrorbot remembers from SQLite to PostgreSQL."""


@command.command(epilog=_EXAMPLES)
@click.option(
    "--from",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The SQLite file.  [default: the one in MIRRORBOT_HOME]",
)
@options.config_option
def copy(file: Path | None, config_path: Path | None) -> None:
    """Copy the SQLite state into the config's database_url, whole or not at all.

    Stop `serve` and any timer first. The database must be empty. The SQLite file is kept.
    """
    from mirrorbot.store.copying import copy_state, holds_state
    from mirrorbot.store.database import Database, database_url, default_file

    home = Home.from_environment()
    target_url = database_url(options.read_config(config_path, required=True), home)
    if target_url.get_backend_name() != "postgresql":
        raise UsageError("Set database_url in the config to the PostgreSQL database to copy into.")
    if not holds_state(file := file or default_file(home)):
        raise UsageError(f"There is no state at {file}; name the file with --from.")
    with closing(Database.in_file(file)) as source, closing(Database(target_url)) as target:
        counts = copy_state(source, target)
    print_table(("Table", "Rows"), [(name, str(count)) for name, count in counts.items()])
    click.echo(f"Copied {source.name} into {target.name}.", err=True)
