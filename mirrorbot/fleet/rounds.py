"""Acts on a survey: reports the mirrors with nothing new at once, then syncs the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from mirrorbot.delivery.digests import post_after_sync
from mirrorbot.errors import MirrorbotError, RateLimited
from mirrorbot.fleet import shortcuts
from mirrorbot.fleet.inheritance import with_true_origins
from mirrorbot.fleet.members import Member
from mirrorbot.fleet.mirror_refs import MirrorRefs, RefReader
from mirrorbot.fleet.survey import Survey
from mirrorbot.forges.github.app.access import AppAccess
from mirrorbot.jobs.sync_job import MirrorRun, run_mirror
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.settings.model import Mirror
from mirrorbot.store import Store
from mirrorbot.store.records import BranchKey, BranchState
from mirrorbot.sync.context import Consent, SyncContext
from mirrorbot.sync.outcomes import blank_result, plan_for_error
from mirrorbot.sync.plan.actions import Plan

_States = dict[str, list[BranchState]]


class Round:
    """Acts on one survey. Without a store it remembers nothing, and so has fewer shortcuts."""

    def __init__(
        self,
        survey: Survey,
        access: AppAccess,
        context: SyncContext,
        store: Store | None,
        *,
        dry_run: bool = False,
    ) -> None:
        self.survey = survey
        self._access, self._store, self._dry_run = access, store, dry_run
        # A listing older than the survey would pass for the state that the survey saw.
        self._context = replace(context, access=access, listings={})
        self._fingerprints = shortcuts.Fingerprints(context.config)
        self._refs = self._look()
        self._written: set[str] = set()

    def settle(self, *, force: bool = False) -> tuple[MirrorRun, list[Member]]:
        """Report the mirrors that need no run of their own, and return the members that do."""
        last, fingerprints = self._remembered(self.survey.members)
        force = force or self._context.consent != Consent()
        settled: list[tuple[Mirror, list[SyncResult]]] = []
        pending: list[Member] = []
        upstreams_to_run: set[str] = set()
        for member in self.survey.departed + self.survey.members:
            to_run = []
            for mirror in member.mirrors:
                if member.verdict:
                    settled.append((mirror, [_result(mirror, member.verdict)]))
                elif force or _key(self._access, mirror.upstream) in upstreams_to_run:
                    to_run.append(mirror)
                elif results := self._shortcut(mirror, last, fingerprints):
                    settled.append((mirror, results))
                else:
                    to_run.append(mirror)
                # A rule that follows this fork can tell only once this one has run.
                upstreams_to_run.update([member.name.casefold()] if to_run else ())
            pending += [replace(member, mirrors=tuple(to_run))] if to_run else []
        return self._report(settled, last, fingerprints), pending

    def limit_in_the_way(self) -> RateLimited | None:
        installation = self.survey.installation
        return installation.budget.limit_on_a_run() if installation else None

    def sync(self, member: Member) -> list[MirrorRun]:
        try:
            if limit := self.limit_in_the_way():
                raise limit
            mirrors = with_true_origins(
                member, self.survey.rules, self.survey.inquiry, self._context
            )
        except (MirrorbotError, OSError) as error:
            return [self.put_off([member], plan_for_error(error))]
        return [
            run_mirror(
                mirror,
                self._context,
                dry_run=self._dry_run,
                store=self._store,
                discovered=True,
                fingerprint=partial(self._fingerprint_after, surveyed),
            )
            for surveyed, mirror in zip(member.mirrors, mirrors, strict=True)
        ]

    def put_off(self, members: Sequence[Member], verdict: Plan) -> MirrorRun:
        settled = [(m, [_result(m, verdict)]) for member in members for m in member.mirrors]
        return self._report(settled, self._remembered(members)[0], {})

    def _look(self) -> dict[str, MirrorRefs]:
        ready = [(each.name, m) for each in self.survey.members for m in each.runnable]
        if not ready:
            return {}
        reader = RefReader(self.survey.inquiry, self._access, self._context)
        try:
            found = self.survey.inquiry.gather(ready, lambda each: reader.read(*each))
        except MirrorbotError as error:
            self.survey.fail(error)
            return {}
        seen = zip(ready, found, strict=True)
        return {mirror.name: refs for (_, mirror), refs in seen if isinstance(refs, MirrorRefs)}

    def _remembered(self, members: Iterable[Member]) -> tuple[_States, dict[str, str]]:
        """The stored branches and the fingerprint of each mirror."""
        last: _States = defaultdict(list)
        if self._store is None:
            return last, {}
        names = [mirror.name for member in members for mirror in member.mirrors]
        for state in self._store.mirrors.states(names):
            last[state.mirror].append(state)
        return last, self._store.mirrors.fingerprints(names)

    def _shortcut(
        self, mirror: Mirror, last: _States, fingerprints: dict[str, str]
    ) -> list[SyncResult]:
        """Return the results if the mirror needs no run, and update `fingerprints` to match."""
        if not (refs := self._refs.get(mirror.name)):
            return []
        current = self._fingerprints.of(mirror, refs)
        if fingerprints.get(mirror.name) == current:
            branches = {seen.branch for seen in refs.branches} | dict(refs.unpaired).keys()
            results = (state.result for state in last[mirror.name])
            return [shortcuts.repeated(result) for result in results if result.branch in branches]
        fingerprints[mirror.name] = current
        return shortcuts.exact_copy(mirror, refs)

    def _report(
        self,
        settled: Sequence[tuple[Mirror, list[SyncResult]]],
        last: _States,
        fingerprints: dict[str, str],
    ) -> MirrorRun:
        """Record and post settled results. Only a changed one becomes a run in the history."""
        results = [result for _, results in settled for result in results]
        if self._dry_run:
            return MirrorRun([replace(result, dry_run=True) for result in results])
        if self._store is None:
            return MirrorRun(results)
        news = [(m, found) for m, found in settled if not _is_known(found, last[m.name])]
        changed, now = {mirror.name for mirror, _ in news}, self._context.clock()
        lasting = {
            name: fingerprints[name] for name in changed & self._refs.keys() & fingerprints.keys()
        }
        try:
            runs = [result for _, found in news for result in found]
            self._store.mirrors.record(runs, now, lasting, seen_at=self.survey.began)
            same = [mirror.name for mirror, _ in settled if mirror.name not in changed]
            self._store.mirrors.confirm(same, now, but=_not_looked_at(settled, last))
        except MirrorbotError as error:
            return MirrorRun(results, f"This pass was not recorded. {error}")
        # Not the news alone: an earlier run may have died between recording and posting.
        told = post_after_sync([m for m, _ in settled], self._context, self._store)
        return MirrorRun(results, warnings=tuple(told))

    def _fingerprint_after(self, mirror: Mirror, results: list[SyncResult]) -> str | None:
        refs = self._refs.get(mirror.name)
        is_outdated = _key(self._access, mirror.upstream) in self._written
        if any(result.actions or result.outcome is Outcome.FAILED for result in results):
            self._written.add(_key(self._access, mirror.fork))
        return self._fingerprints.after(mirror, refs, results) if refs and not is_outdated else None


def _key(access: AppAccess, repository: str | None) -> str:
    return (access.name_on_github(repository) or "").casefold()


def _result(mirror: Mirror, verdict: Plan) -> SyncResult:
    blank = replace(blank_result(mirror, dry_run=False), branch=None)
    return replace(
        blank,
        outcome=verdict.outcome,
        reason=verdict.reason,
        retry_at=verdict.retry_at,
        cause=verdict.cause,
    )


def _is_known(results: Sequence[SyncResult], last: Sequence[BranchState]) -> bool:
    def gist(result: SyncResult) -> tuple[object, ...]:
        where = (result.branch, result.after, result.upstream, result.upstream_branch)
        return result.outcome, result.reason, result.warnings, result.pull_request, where

    return set(map(gist, results)) <= {gist(state.result) for state in last}


def _not_looked_at(
    settled: Iterable[tuple[Mirror, list[SyncResult]]], last: _States
) -> Iterator[BranchKey]:
    """Yield the branches that their mirrors no longer sync, whose results must be left to age."""
    for mirror, results in settled:
        seen = {result.branch for result in results}
        yield from (state.key for state in last[mirror.name] if state.result.branch not in seen)
