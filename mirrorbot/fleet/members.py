"""Which rules a repository of an installation runs by: the operator's, or its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from mirrorbot.forges.github.app.access import AppAccess
from mirrorbot.forges.github.app.inquiry import Inquiry
from mirrorbot.forges.github.app.questions import About, Facts, File
from mirrorbot.results import Outcome
from mirrorbot.settings.files import CONFIG_PATHS
from mirrorbot.settings.forks import Fork, discover_mirrors
from mirrorbot.settings.mirrors import default_name
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.settings.strangers import EverHeld
from mirrorbot.sync.plan.actions import Plan


@dataclass(frozen=True)
class Member:
    """A repository of an installation, with the mirrors that it runs."""

    name: str
    mirrors: tuple[Mirror, ...]
    """In the order in which they run."""
    verdict: Plan | None = None
    """Why none of them can run. The mirrors then only say under which names to report it."""
    is_gone: bool = False
    """The repository is no longer there, or no longer the App's."""

    @property
    def runnable(self) -> tuple[Mirror, ...]:
        return () if self.verdict else self.mirrors

    def adjusted(self, adjust: Callable[[Mirror], Mirror]) -> "Member":
        return replace(self, mirrors=tuple(map(adjust, self.mirrors)))


class Rules:
    """The operator's config, as it bears on the App's repositories."""

    def __init__(self, config: Config, access: AppAccess) -> None:
        self._config = config
        self._patterns = [mirror for mirror in config.mirrors if mirror.is_pattern]
        self.named: dict[str, list[Mirror]] = {}
        """By `owner/name` in lower case, in the config's order."""
        for mirror in config.mirrors:
            if not mirror.is_pattern and (name := access.name_on_github(mirror.fork)):
                self.named.setdefault(name.casefold(), []).append(mirror)

    def runs_without_config(self, name: str) -> bool:
        """Whether a fork is looked after even if it has no config of its own."""
        is_listed = name.casefold() in self.named or self._covering(name)
        return bool(is_listed or not self._config.mirrors)

    def excludes(self, name: str) -> bool:
        is_meant = any(fnmatchcase(name.casefold(), str(p.fork).casefold()) for p in self._patterns)
        return is_meant and not self.runs_without_config(name)

    def starting_point(self, name: str) -> Mirror:
        return next(iter(self._covering(name)), self._config.defaults)

    def mirrors_of(
        self, facts: Facts, inquiry: Inquiry, ever_held: EverHeld | None = None
    ) -> tuple[Mirror, ...] | None:
        """Find a repository's mirrors, or None if the App leaves it alone. For `Inquiry.gather`.

        Without `ever_held`, a rule that may have come from upstream is only marked `inherited`,
        and has to pass through `with_true_origins` before it runs.
        """
        rules: Sequence[Mirror] | None = self.named.get(facts.name.casefold())
        if rules is None:
            rules = self._from_its_config(facts, inquiry, ever_held)
        if rules is None:
            rules = self._from_patterns(facts) or None
        if rules is None:
            return None
        return tuple(
            rule if rule.upstream else rule.model_copy(update={"upstream": facts.parent})
            for rule in rules
        )

    def _from_its_config(
        self, facts: Facts, inquiry: Inquiry, ever_held: EverHeld | None
    ) -> Sequence[Mirror] | None:
        name, app = facts.name, self._config.app
        if not facts.is_fork and not any(inquiry[File(name, path)] for path in CONFIG_PATHS):
            return None
        fork = Fork(
            name,
            facts.parent,
            self.starting_point(name),
            app.allowed_hosts if app else (),
            inquiry.content,
            ever_held,
            ever_held is None,
            lambda repository: about.parent if (about := inquiry[About(repository)]) else None,
        )
        if facts.is_fork:
            return discover_mirrors(fork)
        if name.endswith("/.github"):
            return None
        # The file of a repository with no parent is mostly meant for its forks.
        return [
            rule
            for rule in discover_mirrors(fork) or ()
            if rule.upstream == name or (rule.upstream and rule.origin != "pull.yml")
        ] or None

    def _from_patterns(self, facts: Facts) -> list[Mirror]:
        patterns = self._covering(facts.name) if self._config.mirrors else [self._config.defaults]
        by_branch: dict[object, Mirror] = {}
        for pattern in patterns:
            is_its_upstream = (pattern.upstream or "").casefold() == facts.name.casefold()
            if (facts.is_fork or (pattern.fork and pattern.upstream)) and not is_its_upstream:
                rule = pattern.model_copy(update={"fork": facts.name, "exclude": ()})
                by_branch.setdefault(rule.branches or rule.branch or facts.default_branch, rule)
        return [
            rule.model_copy(update={"name": default_name(rule, with_branch=len(by_branch) > 1)})
            for rule in by_branch.values()
        ]

    def _covering(self, name: str) -> list[Mirror]:
        return [pattern for pattern in self._patterns if pattern.covers(name)]


def skipped(reason: str) -> Plan:
    return Plan(Outcome.SKIPPED, reason)
