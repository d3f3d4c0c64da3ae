"""Finds an installation's forks and their rules, and accounts for those that have gone."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mirrorbot.errors import MirrorbotError
from mirrorbot.fleet.members import Member, Rules, skipped
from mirrorbot.fleet.mirror_refs import branch_questions
from mirrorbot.forges.github.app.inquiry import Inquiry
from mirrorbot.forges.github.app.installations import GitHubApp, Installation, Suspended
from mirrorbot.forges.github.app.questions import About, Basics, Facts, File, Question, Tip
from mirrorbot.results import Cause, Outcome
from mirrorbot.settings.addresses import is_short_name
from mirrorbot.settings.files import CONFIG_PATHS
from mirrorbot.settings.model import Mirror
from mirrorbot.store import Store
from mirrorbot.store.records import BranchState
from mirrorbot.sync.outcomes import plan_for_error
from mirrorbot.sync.plan.actions import Plan

NO_RULE = skipped("No rule in its config applies to this fork.")
_MOST_UPSTREAMS_GUESSED = 50


class Survey:
    """Lists the forks of one account and their rules. Given `forks`, it reads only those."""

    def __init__(
        self,
        app: GitHubApp,
        rules: Rules,
        account: str,
        store: Store | None,
        forks: Collection[str] | None = None,
    ) -> None:
        self._app, self.rules, self.account, self._forks = app, rules, account, forks
        self.began = time.time()
        self._fork_keys = {fork.casefold() for fork in forks or ()}
        self._named = {
            name: mirrors for name, mirrors in rules.named.items() if self._is_surveyed(name)
        }
        self._known = self._read_known(store) if store else {}
        self.installation: Installation | None = None
        self.failure: Plan | None = None
        """Why nothing could be seen."""
        self.members: list[Member] = []
        self.departed: list[Member] = []
        """What ran before and will not run again. Each is reported once."""
        try:
            self._look()
        except MirrorbotError as error:
            self.fail(error)

    def fail(self, error: MirrorbotError) -> None:
        is_suspended = isinstance(error, Suspended)
        self.failure = skipped(str(error)) if is_suspended else plan_for_error(error)
        # Until the App is known to be installed, what the operator named runs by itself.
        names = [*self._known, *self._named, *(self._forks or ())]
        names += [member.name for member in self.members]
        if not self.installation and self._forks is None:
            names = [name for name in names if name not in self._named]
        unique = {name.casefold(): name for name in names}.values()
        self.members, self.departed = [self._unrunnable(name, self.failure) for name in unique], []

    def _look(self) -> None:
        self.installation = self._app.installation_on(self.account)
        if self.installation is None:
            verdict = _retirement(f"the App is not installed on {self.account}")
            gone = [name for name in self._known if name not in self._named]
            self.departed = [self._unrunnable(name, verdict) for name in gone]
            return
        self.inquiry = Inquiry(self.installation)
        default_branches: dict[str, str | None] = dict.fromkeys(self._forks or ())
        if self._forks is None:
            default_branches.update(self.installation.repositories())
        spelling = {name.casefold(): name for name in default_branches}
        # What the operator named goes first, in that order.
        names = [spelling.get(key, key) for key in {**self._named, **spelling, **self._known}]
        names = [name for name in names if not self.rules.excludes(name)]
        self.inquiry.ask(self._likely_questions(names, default_branches))
        for name, found in zip(names, self.inquiry.gather(names, self._member), strict=True):
            if isinstance(found, MirrorbotError):
                found = self._unrunnable(name, plan_for_error(found))
            if found:
                (self.departed if found.is_gone else self.members).append(found)
        self._retire_dropped_rules()

    def _member(self, name: str) -> Member | None:
        assert self.installation
        facts = self.inquiry[About(name)]
        if absence := _absence(name, facts, self.installation):
            if name.casefold() in self._named:
                advice = f"The config names {name}, but {absence}; change the config."
                return self._unrunnable(name, Plan(Outcome.FAILED, advice))
            return replace(self._unrunnable(name, _retirement(absence)), is_gone=True)
        assert facts
        if facts.archived or facts.disabled:
            state = "archived; unarchive it to have it synced" if facts.archived else "disabled"
            is_ours = name.casefold() in self._known or name.casefold() in self._named
            is_ours = is_ours or (facts.is_fork and self.rules.runs_without_config(name))
            return self._unrunnable(name, skipped(f"{name} is {state}.")) if is_ours else None
        mirrors = self.rules.mirrors_of(facts, self.inquiry)
        if mirrors == ():
            return self._unrunnable(name, NO_RULE)
        return Member(facts.name, mirrors) if mirrors else None

    def _unrunnable(self, name: str, verdict: Plan) -> Member:
        """Make a member that cannot run, under its mirrors' old names, to replace their status."""
        if named := self._named.get(name.casefold()):
            return Member(name, tuple(named), verdict)
        states = self._known.get(name.casefold(), ())
        mirrors = {
            state.mirror: self._stand_in(state.mirror, state.result.fork) for state in states
        }
        return Member(name, tuple(mirrors.values()) or (self._stand_in(name, name),), verdict)

    def _stand_in(self, name: str, fork: str | None) -> Mirror:
        keys = {"name": name, "fork": fork, "exclude": ()}
        return self.rules.starting_point(fork or "").model_copy(update=keys)

    def _retire_dropped_rules(self) -> None:
        current = {mirror.name for each in self.members + self.departed for mirror in each.mirrors}
        for fork, states in self._known.items():
            dropped = {s.mirror: s.result.fork for s in states if s.mirror not in current}
            if dropped:
                is_excluded = self.rules.excludes(fork)
                why = (
                    "the config excludes it" if is_excluded else "no config has this rule any more"
                )
                stand_ins = tuple(self._stand_in(*each) for each in dropped.items())
                self.departed.append(Member(fork, stand_ins, _retirement(why)))
        self.departed = [each for each in self.departed if each.name.casefold() in self._known]

    def _likely_questions(
        self, names: Sequence[str], default_branches: dict[str, str | None]
    ) -> Iterator[Question[Any]]:
        """Guess what the rules will need to know, to save a second round of requests."""
        assert self.installation
        yield from (File(f"{self.installation.account}/.github", path) for path in CONFIG_PATHS)
        upstreams = set()
        for name in names:
            yield About(name)
            yield from (File(name, path) for path in CONFIG_PATHS)
            results = [state.result for state in self._known.get(name.casefold(), ())]
            branches = {result.branch for result in results} or {default_branches.get(name)}
            for branch in filter(None, branches):
                yield from branch_questions(name, branch)
            upstreams |= {(result.upstream or "", result.upstream_branch) for result in results}
        for upstream, source in upstreams if len(upstreams) <= _MOST_UPSTREAMS_GUESSED else ():
            if is_short_name(upstream) and source:
                yield from (Basics(upstream), Tip(upstream, source))

    def _read_known(self, store: Store) -> dict[str, list[BranchState]]:
        """Read what has run before, by fork in lower case."""
        prefix = next(iter(self._fork_keys)) if len(self._fork_keys) == 1 else f"{self.account}/"
        names = store.mirrors.names(prefix)
        names += [mirror.name for mirrors in self._named.values() for mirror in mirrors]
        known = defaultdict(list)
        for state in store.mirrors.states(names):
            fork = (state.result.fork or "").casefold()
            is_retired = state.result.cause is Cause.RETIRED
            if not is_retired and is_short_name(fork) and self._is_surveyed(fork):
                known[fork].append(state)
        return dict(known)

    def _is_surveyed(self, name: str) -> bool:
        if self._forks is None:
            return name.startswith(f"{self.account.casefold()}/")
        return name in self._fork_keys


def _retirement(why: str) -> Plan:
    return Plan(Outcome.SKIPPED, f"No longer synced: {why}.", cause=Cause.RETIRED)


def _absence(name: str, facts: Facts | None, installation: Installation) -> str | None:
    if facts is None:
        return f"{name} was deleted, or the App cannot see it"
    if facts.name.casefold() != name.casefold():
        return f"{name} was renamed or transferred to {facts.name}"
    if not installation.may_cover(name):
        return f"the App's installation does not include {name}"
    return None
