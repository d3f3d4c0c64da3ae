"""`mirrorbot demo`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from mirrorbot.cli.output import exit_status
from mirrorbot.cli.reports import print_results
from mirrorbot.errors import UsageError
from mirrorbot.home import Home


@click.command(
    epilog="""\b
Examples:
  mirrorbot demo
  mirrorbot demo --into sandbox"""
)
@click.option(
    "--into",
    "folder",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Keep the repositories in this new folder, to try other commands on.",
)
def command(folder: Path | None) -> None:
    """Sync a sample fork on disk, with no network or token."""
    from mirrorbot.cli.samples import build_samples
    from mirrorbot.cli.sync import print_changelog
    from mirrorbot.forges.access import TokenAccess
    from mirrorbot.settings.model import Config, Method, Mirror
    from mirrorbot.sync.context import SyncContext
    from mirrorbot.sync.run import sync_mirror

    if folder and folder.exists():
        raise UsageError(f"{folder} exists already; name a new folder.")
    with nullcontext(folder) if folder else TemporaryDirectory(prefix="mirrorbot-") as place:
        root = Path(place).absolute()
        upstream, fork = build_samples(root)
        mirror = Mirror(
            name="fork",
            fork=str(fork),
            upstream=str(upstream),
            method=Method.MERGE,
            resolutions="land-sure",
        )
        context = SyncContext(Config(), TokenAccess(Config()), Home.at(root / "home"))
        results = sync_mirror(mirror, context)
        print_changelog(mirror, context, results[0], full=True)
        print_results(results)
    sys.exit(exit_status(results))
