"""Listing, fetching and pushing, each with the credentials of that one remote."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mirrorbot.errors import MirrorbotError, ShutOut
from mirrorbot.git import cached_refs
from mirrorbot.git.environment import GitConfig
from mirrorbot.git.failures import RefLocked, RemoteMoved, Unauthenticated, explain_remote_failure
from mirrorbot.git.folders import clear_abandoned_locks, is_folder
from mirrorbot.git.listing import (
    HEADS,
    LISTED_FOLDERS,
    TAGS,
    Listing,
    from_ls_remote,
    from_packet_trace,
    without_packet_trace,
)
from mirrorbot.git.process import Finished, GitError, Watch
from mirrorbot.git.remote import Remote
from mirrorbot.git.repository import Repository
from mirrorbot.redaction import basic_credentials, redact, remember_secret

__all__ = ["Listing", "Progress", "RefUpdate", "Transport"]

Progress = Callable[[str, int], None]
"""Told what is going on, and how far it is in percent."""

_PERCENT = re.compile(r"([A-Z][a-z]+ [a-z]+): +(\d+)%")
# What `git push --porcelain` and git-lfs report on standard output.
_REFUSAL = re.compile(r"(?m)^(?:!\t.*\t| +(?=\(missing\) ))(.*)")
_FETCH = ("fetch", "--progress", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")


@dataclass(frozen=True)
class RefUpdate:
    name: str
    new: str | None
    """None deletes the ref."""
    lease: str | None = None
    """Overwrite the ref only if it has this value ("" for absent). None allows fast-forwards."""


@dataclass
class Transport:
    """The cache's connection to one remote."""

    cache: Repository
    remote: Remote
    role: str
    """Git's name for the remote. The URL goes with each command and is never stored."""
    namespace: str = "refs/"
    """Where the remote's `refs/` lives in the cache."""
    silence_limit: float = 60
    progress: Progress | None = None
    _fetched: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.cache.blobless:
            self.cache.promisors[self.role] = self

    def list_refs(self) -> Listing:
        """List the branches, the tags and our own refs.

        `ls-remote` downloads every ref, a forge's 100,000 refs/pull/* included, and filters them
        here. Only `fetch` has the server filter, so a server is asked with refspecs that match
        nothing, and its answer is read from git's trace of the packets.
        """
        if not self.remote.url.startswith("/"):
            nothing = [f"{p}*/mirrorbot/none:refs/none/{p}*" for p in ("HEAD", *LISTED_FOLDERS)]
            command = (*_FETCH, "--dry-run", "--no-write-commit-graph", self.role, *nothing)
            traced = self.run(*command, env={"GIT_TRACE_PACKET": "2", "GIT_TRACE_BARE": "1"})
            if listing := from_packet_trace(traced.errors):
                return listing
        return from_ls_remote(self.run("ls-remote", "--symref", self.role).output)

    def cached_name(self, name: str) -> str:
        return self.namespace + name.removeprefix("refs/")

    def fetch(self, listing: Listing, names: Iterable[str]) -> dict[str, str]:
        """Bring these refs into the cache: as listed, or as they are now if they are not listed."""
        wanted = {name: listing.refs.get(name) for name in names}
        if unsure := {n: sha for n, sha in wanted.items() if self._fetched.get(n, "") != sha}:
            self._fetched |= self._update(listing, unsure)
        return {name: self._fetched[name] for name in wanted}

    def _update(self, listing: Listing, wanted: Mapping[str, str | None]) -> dict[str, str]:
        local = {name: self.cached_name(name) for name in wanted}
        folders = [self.cached_name(folder) for folder in (*LISTED_FOLDERS, "refs/pull/")]
        cached = self.cache.refs(HEADS, *folders)
        stale = {name: sha for name, sha in wanted.items() if cached.get(local[name], "") != sha}
        if not stale:
            return {name: cached[local[name]] for name in wanted}
        own = {name for name in cached if name.startswith(self.namespace)}
        gone = own.difference(map(self.cached_name, listing.refs))
        self.cache.set_refs(dict.fromkeys(gone))
        # Any commit that a ref pointed at is here with all of its history.
        complete = set(cached.values())
        if complete.issuperset(stale.values()):
            self.cache.set_refs({local[name]: sha for name, sha in stale.items()})
            return {name: sha for name, sha in wanted.items() if sha}
        if (example := next(filter(None, stale.values()), None)) and not any(
            len(sha) == len(example) for sha in complete
        ):
            cached_refs.adopt_object_format(self.cache, example, self.remote.url)
        # Git compares each name with every ref, which ids spare it, along with one request.
        refspecs = [f"+{sha or name}:{local[name]}" for name, sha in stale.items()]
        if self.namespace == "refs/":
            self._fetch(refspecs)
            cached = self.cache.refs(*folders)
        else:
            # A fetch walks every ref that it can see, and those of other forks are many.
            seen = {name: sha for name, sha in cached.items() if name not in gone}
            with cached_refs.only(self.cache, seen) as git_dir:
                self._fetch(refspecs, f"--git-dir={git_dir}")
                cached = Repository(git_dir).refs(*folders)
            self.cache.set_refs({local[n]: cached[local[n]] for n in stale if local[n] in cached})
        for name, sha in wanted.items():
            if local[name] not in cached or sha not in (None, cached[local[name]]):
                raise MirrorbotError(
                    f"{self.remote.url} did not send the whole history of {name}; if it is a "
                    "shallow clone, complete it with `git fetch --unshallow`."
                )
        return {name: cached[local[name]] for name in wanted}

    def fetch_files(self, tips: Sequence[str], known: Sequence[str]) -> None:
        """In a blobless cache, get the files that only this remote has.

        Left to itself git asks one remote for a whole batch, which fails if it needs both.
        """
        if not self.cache.blobless:
            return
        objects = self.cache.shas(
            "--objects", "--no-object-names", "--missing=print", *tips, "--not", *known
        )
        self.fetch_objects(name[1:] for name in objects if name.startswith("?"))

    def fetch_objects(self, ids: Iterable[str]) -> None:
        """Get these files into a blobless cache, in one request."""
        if wanted := list(ids):
            self._fetch(wanted, "-c", "fetch.negotiationAlgorithm=noop")

    def _fetch(self, refspecs: Iterable[str], *options: str) -> None:
        filters = ["--filter=blob:none"] if self.cache.blobless else []
        lines = os.fsencode("".join(f"{refspec}\n" for refspec in refspecs))
        self.run(*options, *_FETCH, *filters, "--stdin", self.role, stdin=lines)

    def push(self, updates: Sequence[RefUpdate]) -> None:
        """Push so that all of the updates happen, or none."""
        leases = [f"--force-with-lease={u.name}:{u.lease}" for u in updates if u.lease is not None]
        options = ["--atomic", "--porcelain", "--progress", "--no-verify", *leases]
        if self.cache.blobless:
            options.append("--no-thin")
        values = {update.name: update.new for update in updates if update.new}
        # Only a glob takes names literally. Git would hold `refs/heads/main` against every ref,
        # which is slow, and fails if there is a tag of that name.
        refspecs = ["refs/*:refs/*", *(f":{u.name}" for u in updates if not u.new)]
        try:
            with cached_refs.only(self.cache, values) as git_dir:
                self.run(f"--git-dir={git_dir}", "push", *options, self.role, *refspecs)
        except RefLocked as error:
            if clear_abandoned_locks(self.remote.url, [update.name for update in updates]):
                raise RemoteMoved(str(error)) from error
            raise
        except MirrorbotError:
            # Only the reply may be lost, and no later run could report what this push dropped.
            if not self._shows(updates):
                raise
        self._note_pushed({u.name: u.new for u in updates if not u.name.startswith(TAGS)})

    def _note_pushed(self, values: Mapping[str, str | None]) -> None:
        """Save the next run a fetch, unless an outdated ref is in the way of one of these names."""
        with suppress(GitError):
            self.cache.set_refs({self.cached_name(name): sha for name, sha in values.items()})
            self._fetched |= {name: sha or "" for name, sha in values.items()}

    def _shows(self, updates: Sequence[RefUpdate]) -> bool:
        try:
            refs = self.list_refs().refs
        except MirrorbotError:
            return False
        return all(refs.get(update.name) == update.new for update in updates)

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> Finished:
        """Run a command that talks to the remote. One refusal is met with other credentials."""

        def attempt() -> Finished:
            variables = {"GIT_LFS_FORCE_PROGRESS": "1", **(env or {})}
            watch = Watch(self.silence_limit, self._report)
            config = self._folder_config()
            return self.cache.attempt(
                *arguments, stdin=stdin, config=config, env=variables, watch=watch, route=self
            )

        try:
            return self._checked(attempt)
        except (ShutOut, Unauthenticated) as refusal:
            if not (other := self._after(refusal)):
                raise
            before, self.remote = self.remote, other
            try:
                return self._checked(attempt)
            except MirrorbotError:
                self.remote = before
                raise refusal from None

    def _after(self, refusal: MirrorbotError) -> Remote | None:
        remote = self.remote
        if isinstance(refusal, ShutOut) and self.role == "upstream" and remote.token:
            # No policy applies to an anonymous reader of a public repository.
            return replace(remote, anonymous=True)
        if isinstance(refusal, Unauthenticated) and remote.url_user and not remote.token:
            # No credential helper knows the URL's user, which may be a token with no password.
            remember_secret(basic_credentials(remote.url_user, ""))
            return replace(remote, user=remote.url_user, token=lambda: "")
        return None

    def _checked(self, attempt: Callable[[], Finished]) -> Finished:
        credentials = self.remote.git_config()
        finished = attempt()
        if finished.status and not finished.timed_out and self.remote.git_config() != credentials:
            # The token ran out during a long transfer, and there is a new one.
            finished = attempt()
        if finished.timed_out:
            raise MirrorbotError(
                f"{self.remote.url} timed out, saying nothing for {self.silence_limit:g} seconds; "
                "check the server and the network, or raise `timeout`."
            )
        if finished.status:
            refusals = _REFUSAL.findall(finished.output.decode(errors="replace"))
            transcript = "\n".join([without_packet_trace(finished.errors), *refusals])
            raise explain_remote_failure(self.remote.git_url, transcript)
        return finished

    def config(self) -> GitConfig:
        return [
            (f"remote.{self.role}.url", self.remote.git_url),
            # Ends a hung git that outlived us, and with it its hold on the cache.
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", str(int(2 * self.silence_limit) + 1)),
            *self.remote.git_config(),
        ]

    def _folder_config(self) -> GitConfig:
        """Tell the git that serves a folder which owners the user trusts; it inherits no config."""
        own = self.cache.user_config(self.remote) if is_folder(self.remote.url) else []
        trusted = [f"-c {shlex.quote(f'{k}={v}')}" for k, v in own if k == "safe.directory"]
        return [
            (f"remote.{self.role}.{side}pack", " ".join(["git", *trusted, f"{side}-pack"]))
            for side in (("upload", "receive") if trusted else ())
        ]

    def _report(self, text: str) -> None:
        if self.progress and (steps := _PERCENT.findall(text)):
            step, percent = steps[-1]
            self.progress(redact(f"{self.remote.git_url}: {step.lower()}"), int(percent))
