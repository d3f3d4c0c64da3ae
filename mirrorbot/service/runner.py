"""Does jobs. It needs only the config and the store, so any process can be a worker."""

import logging
import socket
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from mirrorbot.changelog.model import Changelog
from mirrorbot.commands.model import Agenda
from mirrorbot.delivery.branches import known_mirrors
from mirrorbot.delivery.digests import retry_outbox, run_digests
from mirrorbot.delivery.pruning import prune
from mirrorbot.delivery.state import share_state
from mirrorbot.errors import MirrorbotError
from mirrorbot.fleet.discovery import Fleet
from mirrorbot.fleet.members import Member
from mirrorbot.forges.access import access_for
from mirrorbot.forges.github.app.access import AppAccess
from mirrorbot.forges.github.app.budget import Ledger
from mirrorbot.home import Home
from mirrorbot.jobs.sync_job import MirrorRun, SyncJob, run_mirror
from mirrorbot.results import Outcome
from mirrorbot.service.commands import command_job, run_commands, sync_after
from mirrorbot.service.jobs import Job, Target, subject_of, sync_job
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.store import Store, StoreError
from mirrorbot.sync.context import SyncContext

RETRY_PAUSE = 300
_UNKNOWN = "left out, since it is not in this process's config."
_LEVELS = {
    Outcome.FAILED: logging.ERROR,
    Outcome.CONFLICT: logging.WARNING,
    Outcome.HELD: logging.WARNING,
    Outcome.UP_TO_DATE: logging.DEBUG,
}

_log = logging.getLogger(__name__)


class Runner:
    """Runs jobs by one version of the config. Safe to share between threads."""

    def __init__(self, config: Config, home: Home, ledger: Ledger, store: Store) -> None:
        self.config, self.home, self._store = config, home, store
        self._access = access_for(config, ledger)
        self._changelogs: OrderedDict[Hashable, Changelog] = OrderedDict()
        share_state(store, self.context())
        self.fleet = Fleet(self.context(), store) if config.app else None

    def context(self) -> SyncContext:
        """Make a fresh context for one job.

        A range's changelog never goes out of date, so those alone outlast a job.
        """
        return SyncContext(
            self.config,
            self._access,
            self.home,
            changelogs=self._changelogs,
            commands=Agenda(is_queued=True),
        )

    def pull_state(self) -> None:
        """Take in the state repository. Syncs go on without it, and digests fail by themselves."""
        try:
            self._store.shared.pull()
        except StoreError as error:
            _warn([str(error)])

    def push_state(self) -> None:
        try:
            self._store.shared.push()
        except StoreError as error:
            _warn([str(error)])

    def require_app_key(self) -> None:
        if isinstance(self._access, AppAccess):
            self._access.app.require_key()

    def try_app_credentials(self) -> None:
        if isinstance(self._access, AppAccess):
            self._access.app.try_credentials()

    def run(self, job: Job, should_stop: Callable[[], bool] = lambda: False) -> list[Job]:
        """Run a job, and return those that should follow. Raises only if the store is unreadable.

        `should_stop` ends a command, which may take hours. Other jobs always finish.
        """
        if job.kind == "command":
            return self._run_commands(job, should_stop)
        if job.kind == "digest":
            return self._post_digest(job)
        if job.kind == "upkeep":
            self._keep_up()
        elif not job.account:
            return self._sync_apart(job)
        elif self.fleet:
            return self._work_in_installation(job, self.fleet)
        else:
            _warn([f"The installation {job.account}: {_UNKNOWN}"])
        return []

    def _sync_apart(self, job: Job) -> list[Job]:
        context, fork = self.context(), job.targets[0].fork
        names = {target.mirror for target in job.targets}
        mirrors = [m for m in self.config.mirrors if m.name in names and subject_of(m) == fork]
        _warn(f"{name}: {_UNKNOWN}" for name in names - {mirror.name for mirror in mirrors})
        runs = [run_mirror(mirror, context, store=self._store) for mirror in mirrors]
        return _report(job, runs, dict.fromkeys(names, fork))

    def _run_commands(self, job: Job, should_stop: Callable[[], bool]) -> list[Job]:
        (target,) = job.targets
        mirrors: Sequence[Mirror] = self.config.mirrors
        if job.account and self.fleet:
            try:
                mirrors = self.fleet.mirrors_of(target.fork) or ()
            except MirrorbotError:
                # The sync meets the same trouble, and reports it.
                return [replace(sync_after(job), not_before=time.time() + RETRY_PAUSE)]
        if not (mirror := next((each for each in mirrors if each.name == target.mirror), None)):
            _warn([f"{target.mirror}: {_UNKNOWN}"])
            return []
        sync = SyncJob(mirror, self.context(), store=self._store, discovered=True)
        ended = run_commands(job, sync, should_stop)
        if isinstance(ended, MirrorRun):
            return _report(sync_after(job), [ended], {target.mirror: target.fork})
        return ended

    def _work_in_installation(self, job: Job, fleet: Fleet) -> list[Job]:
        if job.reported_waiting and (limit := fleet.limit_in_the_way(job.account)):
            return [replace(job, not_before=limit.retry_at)]
        due = defaultdict(set)
        for target in job.targets:
            due[target.fork.casefold()].add(target.mirror)
        survey = fleet.survey(job.account, dict.fromkeys(target.fork for target in job.targets))
        survey.members = [_narrowed(each, due[each.name.casefold()]) for each in survey.members]
        this_round = fleet.round(survey)
        settled, pending = this_round.settle(force=job.kind == "sync")
        forks = {mirror.name: each.name for each in survey.members for mirror in each.mirrors}
        if job.kind == "check":
            _log.info("%s: %d of %d forks have news.", job.account, len(pending), len(due))
            syncs = [sync_job(job.account, each.name, each.mirrors) for each in pending]
            return _report(job, [settled], forks) + syncs
        return _report(job, [settled, *(r for m in pending for r in this_round.sync(m))], forks)

    def _post_digest(self, job: Job) -> list[Job]:
        """Post a digest.

        Returns the job again if the digest could not be made: its next slot may be far off.
        """
        name = job.digest
        digests = [digest for digest in self.config.digests if digest.name == name]
        if not digests:
            _warn([f"{name}: {_UNKNOWN}"])
            return []
        self.pull_state()
        [run] = run_digests(digests, self._known(), self.context(), store=self._store)
        _log.info("%s: %s.", name, "posted" if run.posted else "nothing posted")
        _warn(f"{name}: {problem}" for problem in (*run.problems, *run.warnings))
        return [] if run.completed else [replace(job, not_before=time.time() + RETRY_PAUSE)]

    def _keep_up(self) -> None:
        context, store = self.context(), self._store
        _warn(f"Still undelivered to {kept}" for kept in retry_outbox(context, store=store))
        if self.config.state_repository and store.upkeep.take_turns(
            ["pushing the state"], time.time(), RETRY_PAUSE
        ):
            self.push_state()
        # Pruning reads every mirror's state, and does its work only daily.
        if store.upkeep.take_turns([f"pruning on {socket.gethostname()}"], time.time(), 3600):
            _warn(prune(self._known(), context, store=store).problems)

    def _known(self) -> list[Mirror]:
        return known_mirrors(self.config, self._store.mirrors.states())


def _narrowed(member: Member, due: set[str]) -> Member:
    """Keep only the member's due rules, or all if its config changed since they fell due."""
    if not due <= {mirror.name for mirror in member.mirrors}:
        return member
    return replace(member, mirrors=tuple(m for m in member.mirrors if m.name in due))


def _report(job: Job, runs: Sequence[MirrorRun], forks: dict[str, str]) -> list[Job]:
    """Logs the runs. Returns their commands, and one job for all that waits or went unrecorded."""
    commands = [
        command_job(job, Target(forks[run.job.mirror.name], run.job.mirror.name), run)
        for run in runs
        if run.job and run.wanted
    ]
    again: dict[Target, float] = {}
    for run in runs:
        _warn([*filter(None, [run.store_error]), *run.warnings])
        for result in run.results:
            level = _LEVELS.get(result.outcome, logging.INFO)
            # A check repeats what is known, for thousands of forks.
            is_routine = job.kind == "check" and result.outcome is not Outcome.FAILED
            fields = {"mirror": result.mirror, "branch": result.branch, "outcome": result.outcome}
            line = f"{result.mirror}: {result.outcome}. {result.reason}"
            _log.log(logging.DEBUG if is_routine else level, "%s", line, extra=fields)
            if not is_routine:
                _warn(f"{result.mirror}: {warning}" for warning in result.warnings)
            if (result.outcome is Outcome.WAITING or run.store_error) and result.mirror in forks:
                retry_at = result.retry_at or time.time() + RETRY_PAUSE
                again[Target(forks[result.mirror], result.mirror)] = retry_at
    if not again:
        return commands
    is_recorded = not any(run.store_error for run in runs)
    retry_at = max(min(again.values()), time.time() + 1)
    retry = replace(job, targets=tuple(again), not_before=retry_at, reported_waiting=is_recorded)
    return [*commands, retry]


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        _log.warning("%s", message)
