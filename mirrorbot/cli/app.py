"""`mirrorbot app`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mirrorbot.cli.output import plain
from mirrorbot.errors import MirrorbotError, UsageError

if TYPE_CHECKING:
    from mirrorbot.forges.github.app.manifest import NewApp


@click.group(
    epilog="""\b
Examples:
  mirrorbot app create --org acme"""
)
def command() -> None:
    """Register mirrorbot as a GitHub App."""


@command.command(
    epilog="""\b
Examples:
  mirrorbot app create
  mirrorbot app create --org acme --webhook-url https://bot.example.com/webhook
  mirrorbot app create --port 8099 --no-browser   # through ssh -L 8099:127.0.0.1:8099"""
)
@click.option("--org", metavar="NAME", help="The organisation that owns it.  [default: you]")
@click.option("--name", help="Its name, which GitHub lets you change on the way.")
@click.option("--webhook-url", metavar="URL", help="Where GitHub can reach `serve`'s /webhook.")
@click.option("--public", is_flag=True, help="Let other accounts install it.")
@click.option(
    "--key-file",
    type=click.Path(dir_okay=False, path_type=Path),
    default="mirrorbot-app.pem",
    show_default=True,
    help="Where to save its private key.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The local page's port.")
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
def create(
    org: str | None,
    name: str | None,
    webhook_url: str | None,
    public: bool,
    key_file: Path,
    port: int,
    no_browser: bool,
) -> None:
    """Register the App through your browser, save its key, and print the config for it.

    For GitHub Enterprise Server, set GITHUB_SERVER_URL first.
    """
    import webbrowser

    from mirrorbot.cli.handover import Handover
    from mirrorbot.forges.github.app.manifest import Registration

    registration = Registration(org, name, webhook_url, public)
    key_file = key_file.expanduser().absolute()
    secret_file = key_file.with_suffix(".env") if webhook_url else None
    files = [key_file, *filter(None, [secret_file])]
    # GitHub shows the key only once, so nothing is begun without a place for it.
    for file in files:
        _require_free(file)
    with Handover(registration, port) as handover:
        click.echo(f"Open {handover.url} and confirm on GitHub. Waiting...", err=True)
        if not no_browser:
            webbrowser.open(handover.url)
        app = registration.finish(handover.wait_for_code())
    _save(key_file, app.private_key, app)
    if secret_file:
        _save(secret_file, f"MIRRORBOT_WEBHOOK_SECRET={app.webhook_secret or ''}\n", app)
    click.echo(f"Registered {plain(app.name)}. Add this to mirrorbot.yml:\n", err=True)
    click.echo(f"app:\n  id: {app.id}\n  private_key_file: {json.dumps(str(key_file))}")
    if secret_file:
        click.echo("  webhook_secret: ${MIRRORBOT_WEBHOOK_SECRET}")
        click.echo(
            f"\nThat variable is in {secret_file}. The status page now needs `web.token`.",
            err=True,
        )
    click.echo(f"\nThen install it on your forks: {plain(app.url)}/installations/new", err=True)


def _require_free(file: Path) -> None:
    if os.path.lexists(file):
        raise UsageError(f"{file} exists and may be another App's. Move it, or use --key-file.")
    if not os.access(file.parent, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot write to the folder {file.parent}. Use another --key-file.")


def _save(file: Path, secret: str, app: "NewApp") -> None:
    try:
        with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
            opened.write(secret)
    except OSError as error:
        raise MirrorbotError(
            f"The App {app.id} was registered, but {file} could not be saved: {error.strerror}. "
            f"Make a new key in its settings, which {app.url} links to."
        ) from None
