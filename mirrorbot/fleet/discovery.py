"""Everything that one config covers: the App's installations, and the mirrors that need none."""

from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase

from mirrorbot.errors import MirrorbotError, RateLimited, UsageError
from mirrorbot.fleet.inheritance import with_true_origins
from mirrorbot.fleet.members import Rules
from mirrorbot.fleet.rounds import Round
from mirrorbot.fleet.survey import NO_RULE, Survey
from mirrorbot.forges.github.app.access import AppAccess
from mirrorbot.forges.github.app.budget import Budget
from mirrorbot.forges.github.app.installations import Installation
from mirrorbot.forges.github.app.manifest import PERMISSIONS
from mirrorbot.results import Outcome, SyncResult
from mirrorbot.settings.addresses import is_short_name
from mirrorbot.settings.model import Mirror
from mirrorbot.store import Store
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.outcomes import plan_for_error
from mirrorbot.sync.plan.actions import Plan


class Fleet:
    def __init__(self, context: SyncContext, store: Store | None = None) -> None:
        assert isinstance(context.access, AppAccess)
        self._context, self._access, self._store = context, context.access, store
        self._rules = Rules(context.config, context.access)
        self._installations: list[Installation] = []

    def accounts(self) -> tuple[list[str], list[SyncResult]]:
        """List the accounts to survey, with any that the App has left, and what is wrong."""
        try:
            self._installations = self._access.app.installations()
            accounts = [installation.account for installation in self._installations]
            failures = self._patterns_without_installation(accounts)
        except MirrorbotError as error:
            accounts, failures = [], [failure_of("the App", plan_for_error(error))]
        known = self._store.mirrors.names() if self._store else []
        former = [name.partition("/")[0] for name in known if is_short_name(name.partition(":")[0])]
        named = [name.partition("/")[0] for name in self._rules.named] if not failures else []
        spelling = {account.casefold(): account for account in [*former, *accounts]}
        order = dict.fromkeys(key for key in [*named, *spelling] if key in spelling)
        return [spelling[key] for key in order], failures

    def outside_installations(self) -> list[Mirror]:
        """List the config's mirrors that belong to no installation."""
        listed = self._context.config.mirrors
        return [mirror for mirror in listed if not mirror.is_pattern and not self._takes(mirror)]

    def survey(self, account: str, forks: Collection[str] | None = None) -> Survey:
        return Survey(self._access.app, self._rules, account, self._store, forks)

    def round(self, survey: Survey, *, dry_run: bool = False) -> Round:
        return Round(survey, self._access, self._context, self._store, dry_run=dry_run)

    def limit_in_the_way(self, account: str) -> RateLimited | None:
        return Budget(self._access.app.ledger, account.casefold()).limit_on_a_run()

    def mirrors_of(self, fork: str) -> tuple[Mirror, ...] | None:
        """Find a fork's mirrors, or None if only the command line can say. Bad configs raise."""
        installation = self._access.installation_for(fork)
        if not installation or not (name := self._access.name_on_github(fork)):
            return None
        if self._rules.excludes(name):
            raise UsageError(f"The config excludes {name}; take it out of `exclude` first.")
        survey = self.survey(installation.account, [name])
        if not (member := next(iter(survey.members), None)):
            return None
        if member.verdict and member.verdict.outcome is not Outcome.SKIPPED:
            raise MirrorbotError(member.verdict.reason)
        if member.verdict:
            return () if member.verdict == NO_RULE else None
        return with_true_origins(member, self._rules, survey.inquiry, self._context)

    def discover(self) -> tuple[list[Mirror], list[str]]:
        """List the mirrors that can run, and a problem for each that cannot. Records nothing."""
        accounts, failures = self.accounts()
        problems = [f"{failure.mirror}: {failure.reason}" for failure in failures]
        mirrors = self.outside_installations()
        for survey in map(self.survey, accounts):
            mirrors += [mirror for member in survey.members for mirror in member.runnable]
            verdicts = {member.name: member.verdict for member in survey.members}
            problems += [
                f"{name}: {verdict.reason}"
                for name, verdict in (verdicts or {survey.account: survey.failure}).items()
                if verdict and verdict.outcome is not Outcome.SKIPPED
            ]
        return mirrors, problems

    def missing_permissions(self) -> list[str]:
        """Name each permission lacking from an installation that `accounts` found."""
        return [
            f"{installation.account}: The installation lacks `{scope}={level}`; add it in the "
            "App's settings, and accept it on the account."
            for installation in self._installations
            for scope, level in PERMISSIONS.items()
            if installation.permissions.get(scope) not in (level, "write")
        ]

    def _takes(self, mirror: Mirror) -> bool:
        with suppress(MirrorbotError):
            return self._access.installation_for(mirror.fork) is not None
        return False

    def _patterns_without_installation(self, accounts: list[str]) -> list[SyncResult]:
        patterns = [mirror for mirror in self._context.config.mirrors if mirror.is_pattern]
        return [
            SyncResult(pattern.name, None, Outcome.FAILED, f"The App is not installed on {owner}.")
            for pattern in patterns
            if (owner := (pattern.fork or "").partition("/")[0])
            and not any(fnmatchcase(each.casefold(), owner.casefold()) for each in accounts)
        ]


def failure_of(name: str, plan: Plan) -> SyncResult:
    """Make the result for something that is no one mirror, such as a whole account."""
    return SyncResult(name, None, plan.outcome, plan.reason, retry_at=plan.retry_at)
