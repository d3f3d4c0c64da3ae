"""The `mirrorbot resolve` commands that reports quote. Each has to work as printed."""

from mirrorbot.results import SyncResult
from mirrorbot.settings.model import Method, Mirror
from mirrorbot.settings.repositories import without_credentials


def resolve_command(fork: str, branch: str, method: Method) -> tuple[str, ...]:
    """The `mirrorbot resolve` command that lays this conflict out.

    For the proposal that stands in the fork, whose markers say the rest.
    """
    replays = ("--method", str(method)) if method is Method.REPLAY else ()
    return ("mirrorbot", "resolve", without_credentials(fork), "--branch", branch, *replays)


def unpushed_options(mirror: Mirror, result: SyncResult) -> tuple[str, ...]:
    """What that command must be told after a dry run, which left no proposal to go by."""
    if not (result.dry_run and result.actions):
        return ()
    options = [
        ("--upstream", mirror.upstream and without_credentials(mirror.upstream)),
        ("--upstream-branch", result.upstream_branch),
        *(("--to", each) for each in (mirror.to if isinstance(mirror.to, tuple) else [mirror.to])),
        *(("--keep", glob) for glob in mirror.keep),
    ]
    return tuple(word for option, value in options if value for word in (option, value))
