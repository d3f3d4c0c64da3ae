"""Runs the command line, in this process for speed or in its own as a user does."""

import subprocess
import sys

from click.testing import CliRunner

from mirrorbot.cli import cli

COMMAND = [sys.executable, "-m", "mirrorbot"]


def invoke(*arguments, **options):
    """The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)


def spawn(*arguments, timeout=300, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
