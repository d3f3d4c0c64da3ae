"""The command line: the only place that wires the other packages together."""

import gc
from importlib import import_module
from typing import Any

import click

from mirrorbot.errors import MirrorbotError, NeedsPerson, UsageError
from mirrorbot.redaction import redact

# Each is a module here with a `command`, imported only when asked for, to keep start-up short.
_COMMANDS = (
    "sync",
    "changelog",
    "digest",
    "status",
    "check",
    "preview",
    "resolve",
    "undo",
    "find",
    "patches",
    "backport",
    "serve",
    "worker",
    "init",
    "app",
    "state",
    "demo",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        gc.disable()  # Importing makes many objects and no garbage.
        try:
            command: click.Command = import_module(f"mirrorbot.cli.{cmd_name}").command
        finally:
            gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MirrorbotError as error:
            click.echo(f"mirrorbot: {error}", err=True)
            ctx.exit(
                2 if isinstance(error, UsageError) else 3 if isinstance(error, NeedsPerson) else 1
            )
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of our output has left.
        except OSError as error:
            click.echo(f"mirrorbot: {redact(str(error))}", err=True)
            ctx.exit(1)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Examples:
  mirrorbot demo
  mirrorbot sync acme/tensorflow --dry-run
  mirrorbot changelog v1.7.0..v1.8.0 --repo tensorflow/tensorflow""",
)
@click.version_option(package_name="mirrorbot")
def cli() -> None:
    """Keep forks in step with upstream, and tell people what arrived."""


def main() -> None:
    try:
        cli(prog_name="mirrorbot")
    finally:
        gc.freeze()  # Looking for garbage at exit would take a tenth of a second.
