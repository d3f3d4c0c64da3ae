"""Reads and replaces files in a remote repository, without a work tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.cache import cache_path, discard_if_damaged, open_cache
from mirrorbot.git.process import GitError
from mirrorbot.git.repository import BOT_EMAIL, BOT_NAME, TreeEntry
from mirrorbot.git.transfer import Listing, Transport
from mirrorbot.sync.context import SyncContext

FILE_MODE = "100644"
_FETCHED = "refs/fetched/"


@dataclass(frozen=True)
class RemoteFiles:
    transport: Transport

    def fetch_tip(self, listing: Listing, ref: str) -> str:
        """Fetch the ref's newest commit alone. Returns its id, or "" if there is no such ref."""
        if ref not in listing.refs:
            return ""
        cache, local = self.transport.cache, _FETCHED + ref.encode(errors="replace").hex()[:200]
        if cache.refs(local).get(local) != listing.refs[ref]:
            options = ("--progress", "--depth=1", "--no-tags", "--no-write-fetch-head")
            self.transport.run(
                "fetch", *options, "--no-auto-gc", self.transport.role, f"+{ref}:{local}"
            )
        return cache.refs(local)[local]

    def commit_file(
        self, parent: str, path: str, content: bytes, message: str, mode: str = FILE_MODE
    ) -> str:
        """Commit the file on top of `parent`, or alone if that is "". Nothing is pushed."""
        cache = self.transport.cache
        entry = TreeEntry(mode, cache.write_object("blob", content))
        tree = cache.edit_tree(parent or cache.empty_tree(), {path: entry})
        identity = {
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in (("NAME", BOT_NAME), ("EMAIL", BOT_EMAIL))
        }
        arguments = ("commit-tree", "--no-gpg-sign", tree, *(("-p", parent) if parent else ()))
        text = f"{message}\n".encode(errors="replace")
        return cache.output(*arguments, stdin=text, env=identity).decode().strip()


@contextmanager
def open_remote_files(repository: str, context: SyncContext) -> Iterator[RemoteFiles]:
    """Lock a shallow cache of the repository, apart from any that its mirrors use."""
    remote = context.access.for_fork(repository).locate(repository).remote
    with open_cache(cache_path(context.home, remote.url, "digests")) as cache:
        try:
            timeout = context.config.timeout.total_seconds()
            yield RemoteFiles(Transport(cache, remote, "origin", "refs/pushed/", timeout))
        except GitError:
            discard_if_damaged(cache)
            raise


def unreachable_repositories(context: SyncContext) -> Iterator[str]:
    """A line for each repository that digests write to, and that cannot be listed."""
    named = {digest.name: digest.repository for digest in context.config.digests}
    for name, repository in {**named, "state_repository": context.config.state_repository}.items():
        try:
            if repository:
                with open_remote_files(repository, context) as files:
                    files.transport.list_refs()
        except MirrorbotError as error:
            yield f"{name}: {error}"
