"""Syncs one mirror. Whatever happens, every branch ends with an outcome and a reason."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.process import GitError
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.settings.repositories import without_credentials
from mirrorbot.sync.apply import DryRun, LiveWriter, Writer
from mirrorbot.sync.branch import sync_branch
from mirrorbot.sync.connection import CacheDiscarded, Connection, connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.describe.sentences import has_everything
from mirrorbot.sync.observe.unchanged import Unchanged, find_unchanged
from mirrorbot.sync.outcomes import blank_result, ended_by, worded_for_dry_run
from mirrorbot.sync.refs.deleted import find_deleted, report_deleted
from mirrorbot.sync.refs.filling import fill_branch
from mirrorbot.sync.refs.tags import sync_tags
from mirrorbot.sync.releases.choosing import (
    due_releases,
    is_being_made,
    make_branch,
    make_release,
    note_releases,
)
from mirrorbot.sync.selection import (
    branch_pairs,
    followed_branches,
    nothing_matches,
)
from mirrorbot.sync.stored.markers import Marker, Markers
from mirrorbot.sync.watching import watch

_TRIES_IN_A_RACE = 3
_Step = Callable[[Writer, SyncResult], SyncResult]


def sync_mirror(mirror: Mirror, context: SyncContext, *, dry_run: bool = False) -> list[SyncResult]:
    run = _Run(mirror, context, dry_run)
    try:
        try:
            run.sync()
        except CacheDiscarded:
            run.sync()
    except Exception as error:
        run.fail(error)
    return [
        worded_for_dry_run(mirror, replace(result, warnings=(*result.warnings, *run.warnings)))
        for result in run.results.values()
    ]


class _Run:
    def __init__(self, mirror: Mirror, context: SyncContext, dry_run: bool) -> None:
        self.mirror, self.context = mirror, context
        self.writer = DryRun if dry_run else LiveWriter
        self.results: dict[str | None, SyncResult] = {}
        self.paused = False
        self.warnings: list[str] = []
        self.blank = blank_result(mirror, dry_run=dry_run)

    def sync(self) -> None:
        self.mirror.require_variables()
        if self.mirror.is_pattern:
            raise UsageError(f"{self.mirror.name} is a pattern, which needs the `app` settings.")
        with connect(self.mirror, self.context) as connection:
            upstream, forge = connection.upstream.endpoint, connection.fork.endpoint.forge
            self.blank = replace(
                self.blank, upstream=upstream.name, upstream_web_url=upstream.web_url
            )
            self.warnings = _exposed_tokens(connection)
            if self.mirror.fork is None:
                self.results[None] = watch(connection, self.blank)
            elif forge and forge.describe().archived:
                reason = f"{self.blank.fork} is archived; unarchive it to have it synced."
                self.results[None] = replace(
                    self.blank, outcome=Outcome.SKIPPED, reason=reason, cause=Cause.ARCHIVED
                )
            else:
                self._sync_fork(connection)

    def fail(self, error: Exception) -> None:
        earlier = self.results.get(self.blank.branch)
        self.results[self.blank.branch] = ended_by(error, earlier or self.blank)

    def _sync_fork(self, connection: Connection) -> None:
        mirror, upstream = self.mirror, connection.upstream
        pairs = (
            followed_branches(mirror, upstream.branches)
            if mirror.branches
            else branch_pairs(connection)
        )
        # These come first, since a pruned `release` makes room for `release/1`.
        deleted = find_deleted(connection, pairs)
        for branch, gone in deleted.items():
            self._step(
                connection, branch, gone.upstream_branch, partial(report_deleted, deleted=gone)
            )
        if not (pairs or deleted):
            raise nothing_matches(connection)
        pairs = {branch: source for branch, source in pairs.items() if branch not in deleted}
        may_create = bool(mirror.branches) or not connection.fork.branches
        unchanged = self._unchanged(connection, pairs)
        for branch, source in pairs.items():
            if is_being_made(connection, branch):
                self._step(connection, branch, source, make_branch)
            # In a rule within one repository, an earlier branch may be this one's source.
            elif (seen := unchanged.get(branch)) and not self._has_moved(connection, source):
                self._step(connection, branch, source, partial(_up_to_date, seen=seen))
            else:
                step = partial(self._sync_pair, may_create=may_create)
                self._step(connection, branch, source, step)
        last = self.results[self.blank.branch]
        if self.mirror.tags and not self.paused and last.outcome is not Outcome.FAILED:
            self.results[self.blank.branch] = self._attempt(connection, sync_tags, last)
        if mirror.releases and not self.paused and not self.context.consent.carry_from:
            self._make_releases(connection)

    def _make_releases(self, connection: Connection) -> None:
        due, last = due_releases(connection), self.blank.branch
        self.results[last] = self._attempt(connection, note_releases, self.results[last])
        source = connection.mirror.upstream_branch or connection.upstream.default_branch()
        awaited: list[str] = []
        for release in due:
            step = partial(make_release, release=release, awaited=tuple(awaited))
            self._step(connection, release.branch, source, step)
            is_given_up = self.results[release.branch].outcome is Outcome.SKIPPED
            if not is_given_up and release.branch not in connection.fork.branches:
                awaited.append(release.branch)

    def _unchanged(self, connection: Connection, pairs: dict[str, str]) -> dict[str, Unchanged]:
        if len(pairs) == 1:
            ((branch, source),) = pairs.items()
            self.blank = replace(self.blank, branch=branch, upstream_branch=source)
        try:
            return find_unchanged(connection, pairs)
        except MirrorbotError as error:
            if len(pairs) == 1 and not isinstance(error, RemoteMoved):
                raise
            return {}  # The trouble may be one branch's, which its own sync will tell.

    def _has_moved(self, connection: Connection, source: str) -> bool:
        is_one = connection.fork.endpoint.remote == connection.upstream.endpoint.remote
        return is_one and source in self.results and self.results[source].landed

    def _step(self, connection: Connection, branch: str, source: str, step: _Step) -> None:
        self.blank = replace(self.blank, branch=branch, upstream_branch=source)
        if branch not in self.results:
            synced = Markers(branch, connection.fork.listing.refs)[Marker.SYNCED]
            blank = replace(self.blank, was_synced_before=bool(synced))
            result = self._attempt(connection, step, blank)
            self.results[branch] = self._noting_chains(connection, result)

    def _sync_pair(self, writer: Writer, blank: SyncResult, *, may_create: bool) -> SyncResult:
        if may_create and blank.branch not in writer.connection.fork.branches:
            return fill_branch(writer, blank)
        result = sync_branch(writer, blank)
        # Tags would carry a rewritten history in, although nobody has accepted it.
        self.paused |= result.cause in (Cause.HOLD_LABEL, Cause.UPSTREAM_REWRITTEN)
        return result

    def _noting_chains(self, connection: Connection, result: SyncResult) -> SyncResult:
        rehearsed = self.context.rehearsed
        if (connection.upstream.endpoint.remote.url, result.upstream_branch) in rehearsed:
            warning = (
                f"This dry run does not see how an earlier rule moves {result.upstream_branch}."
            )
            result = replace(result, warnings=(*result.warnings, warning))
        if result.dry_run and result.outcome is Outcome.SYNCED:
            rehearsed.add((connection.fork.endpoint.remote.url, result.branch))
        return result

    def _attempt(
        self,
        connection: Connection,
        step: _Step,
        so_far: SyncResult,
    ) -> SyncResult:
        """Looks again after losing a race, since everything decided so far may be outdated."""
        tries = _TRIES_IN_A_RACE
        while True:
            try:
                return step(self.writer(connection), so_far)
            except RemoteMoved as error:
                if not (tries := tries - 1):
                    return ended_by(error, so_far)
                connection.note_fork_changed()
                connection.upstream.known_listing = None
            except GitError as error:
                connection.raise_if_damaged(error)
                return ended_by(error, so_far)
            except MirrorbotError as error:
                return ended_by(error, so_far)


def _exposed_tokens(connection: Connection) -> list[str]:
    """Warn of a secret in a URL's path or query. Git hands that to its helpers as an argument."""
    sides = {side.transport.role: side.endpoint for side in (connection.upstream, connection.fork)}
    return [
        f"The {role}'s URL holds a token that git shows in its command line, to every user of "
        f"this machine; give it as `{role}_token` or as the URL's password instead."
        for role, endpoint in sides.items()
        if without_credentials(url := endpoint.remote.git_url) != url
    ]


def _up_to_date(_: Writer, blank: SyncResult, *, seen: Unchanged) -> SyncResult:
    return replace(
        blank,
        outcome=Outcome.UP_TO_DATE,
        reason=has_everything(blank.branch or "", seen.upstream_tip),
        before=seen.tip,
        after=seen.tip,
        upstream_commit=seen.upstream_tip,
        proposal_commit=seen.proposal_tip,
        merged_before=(seen.upstream_tip,),
        merged_after=(seen.upstream_tip,),
        behind=0,
    )
