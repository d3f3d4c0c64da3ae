"""`mirrorbot worker`."""

import sys
from functools import partial
from pathlib import Path

import click

from mirrorbot.cli import options
from mirrorbot.home import Home


@click.command(
    epilog="""\b
Examples:
  mirrorbot worker
  mirrorbot worker --config /etc/mirrorbot/mirrorbot.yml --concurrency 8 --json-logs"""
)
@options.config_option
@click.option(
    "--concurrency",
    type=click.IntRange(1, 256),
    default=4,
    show_default=True,
    envvar="MIRRORBOT_CONCURRENCY",
    metavar="N",
    help="How many jobs to run at once, each in its own process.",
)
@options.json_logs_option
@options.verbose_logs_option
def command(config_path: Path | None, concurrency: int, json_logs: bool, verbose: bool) -> None:
    """Do the jobs of a `serve` that runs on several machines.

    It needs the same config as `serve`, with broker_url and database_url. SIGTERM lets running
    syncs finish and stops commands, and SIGHUP reloads the config.
    """
    from mirrorbot.service.cluster import require_cluster
    from mirrorbot.service.logs import set_up_logs

    read_config = partial(options.read_config, config_path, required=True)
    config, home = read_config(), Home.from_environment()
    require_cluster(config, home)
    from mirrorbot.service.cluster.worker import Worker

    set_up_logs(as_json=json_logs, verbose=verbose)
    sys.exit(Worker(config, read_config, home, concurrency).run())
