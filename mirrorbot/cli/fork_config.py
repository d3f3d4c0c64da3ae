"""Reads a fork's own config from disk, and what it refers to through git."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from mirrorbot.cli.options import absolute_if_local
from mirrorbot.forges.sites import find_location
from mirrorbot.git.cache import cache_path, open_cache
from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import Transport
from mirrorbot.settings.addresses import is_short_name
from mirrorbot.settings.files import read_bytes
from mirrorbot.settings.forks import Fork, mirrors_from_bytes
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.context import SyncContext


def read_fork_config(
    path: Path,
    fork: str,
    context: SyncContext,
    allowed_hosts: Sequence[str] = (),
    *,
    parent: str | None = None,
) -> tuple[Mirror, ...]:
    content = read_bytes(path)
    fork = absolute_if_local(fork)
    given = parent and absolute_if_local(parent)
    forge = None if given else context.access.locate(fork).forge
    rules = mirrors_from_bytes(
        content,
        str(path),
        Fork(
            name=fork,
            parent=forge.describe().parent if forge else given,
            defaults=Mirror(upstream=given),
            allowed_hosts=allowed_hosts,
            fetch=cache(partial(_fetch, context)),
            ever_held=cache(partial(_ever_held, context)),
        ),
    )
    return tuple(
        rule.model_copy(update={"upstream": rule.upstream and _never_a_folder(rule.upstream)})
        for rule in rules
    )


def _never_a_folder(written: str) -> str:
    """Read `owner/name` as a repository on GitHub, even if the checkout has such a folder."""
    if is_short_name(written) and os.path.exists(written):
        return find_location(written, folders_win=False).remote.url
    return written


def _fetch(context: SyncContext, repository: str, path: str) -> bytes | None:
    with _tips(context, repository) as (copy, tips):
        if not tips or not copy.output("ls-tree", tips[0], "--", path):
            return None
        return copy.output("cat-file", "blob", f"{tips[0]}:{path}")


def _ever_held(
    context: SyncContext, repository: str, branch: str | None, path: str, content: bytes
) -> bool:
    with _tips(context, repository, branch) as (copy, tips):
        return any(copy.ever_held(tip, path, content) for tip in tips)


@contextmanager
def _tips(
    context: SyncContext, repository: str, branch: str | None = None
) -> Iterator[tuple[Repository, list[str]]]:
    """Fetch the default branch and `branch`, into the cache that a sync would fill anyway."""
    remote = context.access.locate(_never_a_folder(repository)).remote
    with open_cache(cache_path(context.home, remote.url)) as copy:
        transport = Transport(
            copy, remote, "upstream", silence_limit=context.config.timeout.total_seconds()
        )
        listing = transport.list_refs()
        refs = [f"refs/heads/{name}" for name in (listing.default_branch, branch) if name]
        yield copy, list(transport.fetch(listing, [r for r in refs if r in listing.refs]).values())
