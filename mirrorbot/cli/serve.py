"""`mirrorbot serve`."""

import logging
import signal
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

import click

from mirrorbot.cli import options
from mirrorbot.errors import UsageError
from mirrorbot.home import Home

if TYPE_CHECKING:
    from mirrorbot.settings.model import Config

_STOPPING = (signal.SIGTERM, signal.SIGINT)

_log = logging.getLogger(__name__)


@click.command(
    short_help="Sync and post digests on schedule, with a status page.",
    epilog="""\b
Examples:
  mirrorbot serve
  mirrorbot serve --config /etc/mirrorbot/mirrorbot.yml --json-logs
  kill -HUP PID   # reload the config""",
)
@options.config_option
@click.option("--host", envvar="MIRRORBOT_WEB_HOST", help="Listen here.  [default: web.host]")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    envvar="MIRRORBOT_WEB_PORT",
    help="Listen on this port.  [default: web.port]",
)
@options.json_logs_option
@options.verbose_logs_option
def command(
    config_path: Path | None, host: str | None, port: int | None, json_logs: bool, verbose: bool
) -> None:
    """Stay up: sync mirrors and post digests on their schedules, and serve the status page.

    SIGHUP reloads the config; a bad one leaves the old in force. SIGTERM or Ctrl-C lets the runs
    that have begun finish, and a second one stops at once.
    """
    signals = _collect_signals()
    from mirrorbot.service.cluster import cluster_service
    from mirrorbot.service.logs import set_up_logs
    from mirrorbot.service.service import Service
    from mirrorbot.service.web import WebServer

    def read() -> "Config":
        config = options.read_config(config_path, required=True)
        if not (config.mirrors or config.app):
            raise UsageError("There is nothing to serve. Add `mirrors` or `app` to the config.")
        given = {
            key: value for key, value in {"host": host, "port": port}.items() if value is not None
        }
        return config.model_copy(update={"web": config.web.model_copy(update=given)})

    set_up_logs(as_json=json_logs, verbose=verbose)
    config, home = read(), Home.from_environment()
    service = Service(config, home) if config.broker_url is None else cluster_service(config, home)
    # The port is taken first, so that a second copy fails before it syncs anything.
    server = WebServer(service)
    with service, server:
        _log.info("Serving on %s", server.url)
        while signals.get() == signal.SIGHUP:
            service.reload(read)
        for number in _STOPPING:
            signal.signal(number, signal.SIG_DFL)
        _log.info("Stopping, once the runs that have begun are finished.")
    _log.info("Stopped.")


def _collect_signals() -> "SimpleQueue[int]":
    """Put signals in a queue. Their handler does no more, since it may interrupt anything."""
    signals: SimpleQueue[int] = SimpleQueue()
    for number in (*_STOPPING, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.put(received))
    return signals
