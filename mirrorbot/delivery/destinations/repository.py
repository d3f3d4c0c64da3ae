"""A Markdown file in a git repository. An entry has arrived once its commit is pushed."""

import posixpath
from typing import NamedTuple

from mirrorbot.delivery.destinations.base import Destination, PostFailed
from mirrorbot.delivery.entries import Entry, marked, marker, with_entry
from mirrorbot.delivery.repositories import FILE_MODE, RemoteFiles, open_remote_files
from mirrorbot.errors import MirrorbotError
from mirrorbot.git.failures import RefLocked, RemoteMoved
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.store.records import Post

_TRIES_IN_A_RACE = 5
_BRANCH_OF_AN_EMPTY_REPOSITORY = "main"


class _FileOnBranch(NamedTuple):
    ref: str
    commit: str
    """Empty in an empty repository."""
    mode: str
    content: bytes


class MarkdownInRepository(Destination):
    format = "markdown"

    def send(self, part: Entry, post: Post) -> None:
        try:
            with open_remote_files(self._repository, self.context) as files:
                for tries_left in reversed(range(_TRIES_IN_A_RACE)):
                    try:
                        return self._commit_and_push(files, part, post.key)
                    except (RemoteMoved, RefLocked):
                        if not tries_left:
                            raise
        except (MirrorbotError, OSError) as error:
            raise PostFailed(f"Cannot push {self._path}. {error}") from error

    def read_back(self) -> bytes:
        try:
            with open_remote_files(self._repository, self.context) as files:
                return self._read(files).content
        except (MirrorbotError, OSError) as error:
            raise PostFailed(f"Cannot read {self._path}. {error}") from error

    @property
    def _repository(self) -> str:
        return self.digest.repository or ""

    @property
    def _path(self) -> str:
        return posixpath.normpath(self.digest.markdown or "")

    def _commit_and_push(self, files: RemoteFiles, entry: Entry, key: str) -> None:
        old = self._read(files)
        if marker(key) not in old.content:
            content = with_entry(old.content, marked(key, entry))
            message = f"Add the upstream digest of {entry['date']}"
            commit = files.commit_file(old.commit, self._path, content, message, old.mode)
            files.transport.push([RefUpdate(old.ref, commit)])

    def _read(self, files: RemoteFiles) -> _FileOnBranch:
        """Read the file from its branch, or from the default one if that does not exist yet."""
        listing, cache = files.transport.list_refs(), files.transport.cache
        branches = list(listing.under("refs/heads/")) or [_BRANCH_OF_AN_EMPTY_REPOSITORY]
        default = listing.default_branch or (branches[0] if len(branches) == 1 else None)
        if not (branch := self.digest.branch or default):
            raise MirrorbotError("The repository has no default branch; name one with `branch`.")
        ref = f"refs/heads/{branch}"
        commit = files.fetch_tip(listing, ref if ref in listing.refs else f"refs/heads/{default}")
        mode = self._mode_in(files, commit) if commit else FILE_MODE
        if b"\0" in (content := cache.read(commit, self._path) if commit else b""):
            raise MirrorbotError("It is UTF-16 or binary; save it as UTF-8.")
        return _FileOnBranch(ref, commit, mode, content)

    def _mode_in(self, files: RemoteFiles, commit: str) -> str:
        """The file's mode. Raises if committing it would replace a folder, a link or a file."""
        names = self._path.split("/")
        for depth in range(1, len(names) + 1):
            path = "/".join(names[:depth])
            mode = files.transport.cache.text("ls-tree", commit, f":(literal){path}")[:6]
            if mode and not mode.startswith("100" if path == self._path else "040"):
                raise MirrorbotError(f"{path} is in the way; name a plain file with `markdown`.")
        return mode or FILE_MODE
