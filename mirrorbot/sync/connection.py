"""Finds both sides of a mirror and opens the cache between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

from pydantic import SecretStr

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.forges.protocol import Access, Endpoint
from mirrorbot.git.cache import cache_path, discard_if_damaged, fork_namespace, open_cache
from mirrorbot.git.listing import Listing
from mirrorbot.git.process import GitError
from mirrorbot.git.repository import Repository
from mirrorbot.git.transfer import RefUpdate, Transport
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.secrets import reveal
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.stored.markers import PROPOSAL_PREFIX


class CacheDiscarded(MirrorbotError):
    """The cache was damaged and is gone, so trying again may work."""


@dataclass
class ConnectedRepository:
    endpoint: Endpoint
    transport: Transport
    known_listing: Listing | None = None

    @property
    def listing(self) -> Listing:
        if self.known_listing is None:
            self.known_listing = self.transport.list_refs()
        return self.known_listing

    @property
    def branches(self) -> Mapping[str, str]:
        """Each branch with its tip, but for the bot's proposal branches."""
        return self.listing.branches_outside(PROPOSAL_PREFIX)

    def fetch(self, names: Iterable[str]) -> dict[str, str]:
        """Fetch those of the refs that exist."""
        return self.transport.fetch(self.listing, [n for n in names if n in self.listing.refs])

    def fetch_branch(self, branch: str) -> str:
        self.require_branch(branch)
        return self.fetch([f"refs/heads/{branch}"])[f"refs/heads/{branch}"]

    def fetch_branches_and_tags(self) -> None:
        self.fetch(name for name in self.listing.refs if not name.startswith("refs/mirrorbot/"))

    def default_branch(self) -> str:
        if self.listing.default_branch:
            return self.listing.default_branch
        if len(self.branches) == 1:
            return next(iter(self.branches))
        raise MirrorbotError(
            f"{self.endpoint.name} has no default branch; name one with {self._branch_option}."
            if self.branches
            else f"{self.endpoint.name} is empty; check the address, or push to it first."
        )

    def require_branch(self, branch: str) -> None:
        if f"refs/heads/{branch}" not in self.listing.refs:
            likely = get_close_matches(branch, list(self.branches), n=3, cutoff=0)
            hint = f", such as {' or '.join(likely)}" if likely else ""
            raise MirrorbotError(
                f"Branch {branch} was not found in {self.endpoint.name}; "
                f"name one that exists with {self._branch_option}{hint}."
            )

    @property
    def _branch_option(self) -> str:
        if self.transport.role == "fork":
            return "--branch (`branch` in the config, `base` in pull.yml)"
        return "--upstream-branch (`upstream_branch` in the config, OWNER:BRANCH in pull.yml)"


@dataclass(frozen=True)
class Connection:
    mirror: Mirror
    context: SyncContext
    cache: Repository
    fork: ConnectedRepository
    """For a watch-only mirror this is upstream again, and nothing uses it."""
    upstream: ConnectedRepository
    has_upstream: bool

    def raise_if_damaged(self, error: GitError) -> None:
        if discard_if_damaged(self.cache):
            raise CacheDiscarded(f"{error} The damaged cache was discarded.") from error

    def push(self, updates: Sequence[RefUpdate]) -> None:
        """Push to the fork, and note the new values in its listing rather than list it again."""
        known = self.fork.known_listing
        self.note_fork_changed()
        self.fork.transport.push(updates)
        self.fork.known_listing = known
        self.note_fork_refs({update.name: update.new for update in updates})

    def note_fork_refs(self, values: Mapping[str, str | None]) -> None:
        """Note that these refs of the fork now have these values, or with None are gone."""
        known = self.fork.known_listing
        self.note_fork_changed()
        # Only the server knows whether a first branch became the default one.
        if known and (known.default_branch or known.branches):
            self.fork.known_listing = known.updated(values)

    def note_fork_changed(self) -> None:
        """Have the fork listed again when it is next needed."""
        self.fork.known_listing = None
        self.context.forget_listing(self.fork.endpoint.remote.url)
        if self.upstream.endpoint.remote == self.fork.endpoint.remote:
            self.upstream.known_listing = None


@contextmanager
def connect(
    mirror: Mirror, context: SyncContext, *, upstream_optional: bool = False
) -> Iterator[Connection]:
    """Locate a mirror's repositories, and open its cache.

    With `upstream_optional`, a fork whose upstream is unknown gets a cache of its own.
    """
    access = context.access.for_fork(mirror.fork)
    fork = _locate(access, mirror.fork, mirror.fork_token)
    parent = None
    if fork and fork.forge and not mirror.upstream:
        parent = fork.forge.describe().parent
    known = _locate(access, mirror.upstream or parent, mirror.upstream_token)
    upstream = known or (fork if upstream_optional else None)
    if upstream is None:
        raise UsageError(
            f"{mirror.name} has no parent repository that the bot can see; "
            "name its upstream with --upstream (`upstream` in the config)."
        )
    scope = access.cache_scope(fork, upstream)
    path = cache_path(context.home, upstream.remote.url, scope, blobless=mirror.blobless)
    patience = context.config.timeout.total_seconds()
    fork_refs = fork_namespace(fork.remote.url) if fork else ""
    with open_cache(
        path, blobless=mirror.blobless, namespace=fork_refs, patience=context.lock_patience
    ) as cache:

        def side(endpoint: Endpoint, role: str, namespace: str) -> ConnectedRepository:
            transport = Transport(
                cache, endpoint.remote, role, namespace, patience, context.progress
            )
            return ConnectedRepository(endpoint, transport)

        upstream_side = side(upstream, "upstream", "refs/")
        upstream_side.known_listing = context.listings.get((upstream.remote.url, path))
        fork_side = side(fork, "fork", fork_refs) if fork else upstream_side
        connection = Connection(mirror, context, cache, fork_side, upstream_side, bool(known))
        try:
            yield connection
        except GitError as error:
            connection.raise_if_damaged(error)
            raise
        # A transport that had to change its credentials must ask again, for lazy fetches.
        if upstream_side.known_listing and upstream_side.transport.remote == upstream.remote:
            context.listings[upstream.remote.url, path] = upstream_side.known_listing


def _locate(access: Access, name: str | None, token: SecretStr | None) -> Endpoint | None:
    return access.locate(name, reveal(token)) if name else None
