"""Listing, fetching and pushing, each with the credentials of that one remote."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from mirrorbot.batching import batches
from mirrorbot.errors import MirrorbotError, ShutOut
from mirrorbot.git.failures import RefLocked, RemoteMoved, explain_remote_failure
from mirrorbot.git.folders import clear_abandoned_locks
from mirrorbot.git.process import Finished, Watch
from mirrorbot.git.remote import Remote
from mirrorbot.git.repository import GitConfig, Repository

Progress = Callable[[str, int], None]
"""Told what is going on, and how far it is in percent."""

_PERCENT = re.compile(r"([A-Z][a-z]+ [a-z]+): +(\d+)%")
_LISTED_FOLDERS = ("refs/heads/", "refs/tags/", "refs/mirrorbot/")


@dataclass(frozen=True)
class Listing:
    refs: Mapping[str, str]
    default_branch: str | None

    def under(self, prefix: str) -> dict[str, str]:
        return {
            name.removeprefix(prefix): sha
            for name, sha in self.refs.items()
            if name.startswith(prefix)
        }


@dataclass(frozen=True)
class RefUpdate:
    name: str
    new: str | None
    """None deletes the ref."""
    lease: str | None = None
    """Overwrite the ref only if it has this value ("" for absent). None allows fast-forwards."""


@dataclass
class Link:
    """The cache's connection to one remote."""

    cache: Repository
    remote: Remote
    role: str
    """Git's name for the remote. The URL goes with each command and is never stored."""
    namespace: str = "refs/"
    """Where the remote's `refs/` lives in the cache."""
    silence_limit: float = 60
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.cache.blobless:
            self.cache.promisors[self.role] = self._config
            self.cache.seals[self.role] = self.remote.environment()

    def list_refs(self) -> Listing:
        wanted = ("HEAD", *(f"{folder}*" for folder in _LISTED_FOLDERS))
        listed = os.fsdecode(self.run("ls-remote", "--symref", self.role, *wanted).output)
        pairs = [line.split("\t") for line in listed.split("\n") if line]
        head = next((v for v, name in pairs if name == "HEAD" and v.startswith("ref: ")), None)
        return Listing(
            {
                name: value
                for value, name in pairs
                # A pattern also matches a name's tail, as in a clone's refs/remotes/origin/HEAD.
                if name.startswith(_LISTED_FOLDERS)
                and not name.endswith("^{}")
                and " " not in value
            },
            head and head.removeprefix("ref: refs/heads/"),
        )

    def cached_name(self, name: str) -> str:
        return self.namespace + name.removeprefix("refs/")

    def fetch(self, listing: Listing, names: Iterable[str]) -> dict[str, str]:
        """Bring these refs up to date. They may turn out newer than in the listing."""
        folders = [self.cached_name(folder) for folder in (*_LISTED_FOLDERS, "refs/pull/")]
        cached = self.cache.refs(*folders)
        wanted = {name: self.cached_name(name) for name in names}
        stale = [
            name for name, local in wanted.items() if not _is_current(name, local, listing, cached)
        ]
        if stale:
            still_there = {self.cached_name(name) for name in listing.refs}
            self.cache.set_refs(dict.fromkeys(cached.keys() - still_there))
            for batch in batches([f"+{name}:{wanted[name]}" for name in stale]):
                self.run(*self._fetch_command, *batch)
            cached = self.cache.refs(*folders)
        if lacking := [name for name, local in wanted.items() if local not in cached]:
            raise MirrorbotError(
                f"{self.remote.url} did not send the whole history of {lacking[0]}; if it is a "
                "shallow clone, complete it with `git fetch --unshallow`."
            )
        return {name: cached[local] for name, local in wanted.items()}

    def fetch_files(self, tips: Sequence[str], known: Sequence[str]) -> None:
        """In a blobless cache, get the files that only this remote has.

        Left to itself git asks one remote for a whole batch, which fails if it needs both.
        """
        if not self.cache.blobless:
            return
        objects = self.cache.shas(
            "--objects", "--no-object-names", "--missing=print", *tips, "--not", *known
        )
        for batch in batches([name[1:] for name in objects if name.startswith("?")]):
            self.run("-c", "fetch.negotiationAlgorithm=noop", *self._fetch_command, *batch)

    def push(self, updates: Sequence[RefUpdate]) -> None:
        """All of the updates happen, or none."""
        leases = [f"--force-with-lease={u.name}:{u.lease}" for u in updates if u.lease is not None]
        options = ["--atomic", "--porcelain", "--progress", "--no-verify", *leases]
        if self.cache.blobless:
            options.append("--no-thin")
        # With this git notes the new values in the cache, which saves the next run a fetch.
        tracking = ("-c", f"remote.{self.role}.fetch=+refs/*:{self.namespace}*")
        refspecs = [f"{update.new or ''}:{update.name}" for update in updates]
        try:
            self.run(*tracking, "push", *options, self.role, *refspecs)
        except RefLocked as error:
            if clear_abandoned_locks(self.remote.url, [update.name for update in updates]):
                raise RemoteMoved(str(error)) from error
            raise
        except MirrorbotError:
            # Only the reply may be lost, and no later run could report what this push dropped.
            if not self._shows(updates):
                raise

    def _shows(self, updates: Sequence[RefUpdate]) -> bool:
        try:
            refs = self.list_refs().refs
        except MirrorbotError:
            return False
        return all(refs.get(update.name) == update.new for update in updates)

    def run(self, *arguments: str) -> Finished:
        try:
            return self._run(arguments)
        except ShutOut as refusal:
            if self.role != "upstream" or not self.remote.token:
                raise
            # No policy applies to an anonymous reader of a public repository.
            before, self.remote = self.remote, replace(self.remote, anonymous=True)
            try:
                return self._run(arguments)
            except MirrorbotError:
                self.remote = before
                raise refusal from None

    def _run(self, arguments: Sequence[str]) -> Finished:
        credentials = self.remote.git_config()
        finished = self._attempt(arguments)
        if finished.status and not finished.timed_out and self.remote.git_config() != credentials:
            # The token ran out during a long transfer, and there is a new one.
            finished = self._attempt(arguments)
        if finished.timed_out:
            raise MirrorbotError(
                f"{self.remote.url} timed out, saying nothing for {self.silence_limit:g} seconds; "
                "check the server and the network, or raise `timeout`."
            )
        if finished.status:
            refusals = re.findall(r"(?m)^!\t.*\t(.*)", finished.output.decode(errors="replace"))
            raise explain_remote_failure(self.remote.url, "\n".join([finished.errors, *refusals]))
        return finished

    @property
    def _fetch_command(self) -> list[str]:
        options = ["--progress", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc"]
        return [
            "fetch",
            *options,
            *(["--filter=blob:none"] if self.cache.blobless else []),
            self.role,
        ]

    def _attempt(self, arguments: Sequence[str]) -> Finished:
        return self.cache.attempt(
            *arguments,
            config=() if self.cache.blobless else self._config(),
            env={"GIT_LFS_FORCE_PROGRESS": "1", **self.remote.environment()},
            watch=Watch(self.silence_limit, self._report),
        )

    def _config(self) -> GitConfig:
        return [
            (f"remote.{self.role}.url", self.remote.url),
            # Ends a hung git that outlived us, and with it its hold on the cache.
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", str(int(2 * self.silence_limit) + 1)),
            *self.remote.git_config(),
        ]

    def _report(self, text: str) -> None:
        if self.progress and (steps := _PERCENT.findall(text)):
            step, percent = steps[-1]
            self.progress(f"{self.remote.url}: {step.lower()}", int(percent))


def _is_current(name: str, local: str, listing: Listing, cached: Mapping[str, str]) -> bool:
    return local in cached and cached[local] == listing.refs.get(name)
