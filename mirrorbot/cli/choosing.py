"""Which mirrors a command is about: the config's, adjusted by the command line."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mirrorbot.cli.fork_config import read_fork_config
from mirrorbot.cli.options import absolute_if_local, new_context, read_config
from mirrorbot.cli.output import warn
from mirrorbot.errors import MirrorbotError, UsageError
from mirrorbot.settings.addresses import is_short_name
from mirrorbot.settings.files import is_fork_config
from mirrorbot.settings.load import make_mirror
from mirrorbot.settings.model import Config, Method, Mirror
from mirrorbot.sync.connection import connect
from mirrorbot.sync.context import SyncContext
from mirrorbot.sync.selection import makes_branch


def choose_mirrors(
    config_path: Path | None, fork: str | None, **flags: Any
) -> tuple[list[Mirror], SyncContext]:
    """Pick the mirrors that a command is about, with its flags applied.

    `flags` are settings of a mirror; None and () mean that the flag was not given.
    """
    given = _given(flags)
    if config_path and is_fork_config(config_path):
        if not fork:
            raise UsageError(f"{config_path} does not say which fork it is for; name the FORK.")
        context = new_context(Config())
        rules = read_fork_config(config_path, fork, context, parent=given.pop("upstream", None))
        return _adjusted(context, list(rules), fork, given), context

    config = read_config(config_path)
    if given.get("upstream"):
        given["upstream"] = absolute_if_local(given["upstream"])
    typed = (fork, fork and absolute_if_local(fork), given.get("upstream"))
    context = new_context(config, *filter(None, typed))
    if not fork:
        return list(map(adjuster(config, **given), _all_mirrors(context))), context
    named = [m for m in config.mirrors if not m.is_pattern and _is_meant(m, fork)]
    if "upstream" in given:
        named = [
            mirror for mirror in named if mirror.fork
        ]  # It is meant as a fork, not to be watched.
    if config.app and not named and (found := _discovered_rules(context, fork)) is not None:
        return _adjusted(context, found, fork, given), context
    patterns = [m for m in config.mirrors if m.is_pattern and m.covers(fork)]
    named = named or [m.model_copy(update={"fork": fork, "name": fork}) for m in patterns[:1]]
    if named:
        return _adjusted(context, named, fork, given), context
    return [make_mirror(config, fork=absolute_if_local(fork), **given)], context


def recorded_mirrors() -> tuple[list[Mirror], SyncContext]:
    """List the forks that have been synced by hand, for use when there is no config."""
    from mirrorbot.delivery.branches import known_mirrors
    from mirrorbot.store import Store

    context = new_context(Config())
    with Store.open(context.config, context.home) as store:
        states = [state for state in store.mirrors.states() if state.position]
    if not states:
        raise UsageError("No fork is known here. Name one with --fork, or use --config.")
    return [
        mirror.model_copy(
            update={"branch": state.branch, "upstream_branch": state.position.upstream_branch}
        )
        for state in states
        if state.position
        for mirror in known_mirrors(context.config, [state])
    ], context


def with_recorded_upstream(
    mirror: Mirror, context: SyncContext, old_branch: str | None = None
) -> Mirror:
    """Give a plain remote, which has no parent, the upstream of its branch's last sync.

    A branch that is made from `old_branch` goes by that one's, and by no rule's `branches`.
    """
    if old_branch:
        mirror = mirror.model_copy(update={"branches": ()})
    if mirror.upstream or mirror.branches or not mirror.fork:
        return mirror
    try:
        if context.access.for_fork(mirror.fork).locate(mirror.fork, None).forge:
            return mirror
        from mirrorbot.store import Store

        with Store.open(context.config, context.home, create=False) as store:
            positions = {s.branch: s.position for s in store.mirrors.states([mirror.name])}
    except MirrorbotError:
        return mirror  # The run then asks for --upstream.
    if not positions:
        return mirror
    if not (
        last := positions.get(old_branch or mirror.branch or _default_branch(context, mirror) or "")
    ):
        return mirror
    branch = mirror.upstream_branch or last.upstream_branch
    return mirror.model_copy(update={"upstream": last.upstream, "upstream_branch": branch})


def choose_one(config_path: Path | None, fork: str, **flags: Any) -> tuple[Mirror, SyncContext]:
    mirrors, context = choose_mirrors(config_path, fork, **flags)
    if mirrors and not any(mirror.fork for mirror in mirrors):
        raise UsageError(f"{fork} is only watched; if it is also a fork, name its --upstream.")
    mirrors = [mirror for mirror in mirrors if mirror.fork]
    if len(mirrors) != 1:
        branches = ", ".join(mirror.branch or "the default one" for mirror in mirrors)
        raise UsageError(
            f"The config has {len(mirrors)} rules for {fork}; choose one with --branch: {branches}."
        )
    mirrors[0].require_variables()
    return mirrors[0], context


def adjuster(config: Config, **flags: Any) -> Callable[[Mirror], Mirror]:
    """Make a function that applies, to any mirror, the flags that were given with no FORK."""
    given = _given(flags)
    if particular := sorted(given.keys() & {"upstream", "branch", "upstream_branch"}):
        raise UsageError(f"--{particular[0].replace('_', '-')} is about one fork; name the FORK.")
    checked = make_mirror(config, fork="any/fork", **given) if given else config.defaults
    changes = {key: getattr(checked, key) for key in given}
    return lambda mirror: mirror.model_copy(update=changes) if changes else mirror


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value not in (None, ())}


def _all_mirrors(context: SyncContext) -> Sequence[Mirror]:
    if context.config.app:
        from mirrorbot.fleet.discovery import Fleet

        mirrors, problems = Fleet(context).discover()
        for problem in problems:
            warn(problem)
        if problems and not mirrors:
            raise MirrorbotError("No mirror was found that can run.")
        return mirrors
    if not context.config.mirrors:
        raise UsageError(
            "There is nothing to work on. Name a FORK, or list `mirrors` in mirrorbot.yml "
            "(`mirrorbot init` writes one)."
        )
    return context.config.mirrors


def _discovered_rules(context: SyncContext, name: str) -> list[Mirror] | None:
    """Find the App's rules for `name`: a fork, or one of its rules as `fork:branch`."""
    from mirrorbot.fleet.discovery import Fleet

    fork = name.partition(":")[0] if is_short_name(name.partition(":")[0]) else name
    rules = Fleet(context).mirrors_of(fork)
    if rules is None or fork == name:
        return None if rules is None else list(rules)
    if not (chosen := [rule for rule in rules if rule.is_called(name)]):
        raise UsageError(f"{fork} has no rule called {name}; `mirrorbot status` lists them.")
    return chosen


def _is_meant(mirror: Mirror, fork: str) -> bool:
    return mirror.is_called(fork) or mirror.fork == absolute_if_local(fork)


def _adjusted(
    context: SyncContext, mirrors: list[Mirror], fork: str, given: dict[str, Any]
) -> list[Mirror]:
    if not given or not mirrors:
        return mirrors
    checked = make_mirror(context.config, fork=fork, **given)
    changes = {key: getattr(checked, key) for key in given}
    if checked.branch and "branch" in given:
        mirrors = [_rule_for(checked.branch, mirrors)]
    if "upstream_branch" in given:
        changes["branches"] = ()
    return [_with_flags(context, rule, changes) for rule in mirrors]


def _with_flags(context: SyncContext, rule: Mirror, changes: dict[str, Any]) -> Mirror:
    """Apply the flags to a rule. Pointed at another branch, it may no longer rewrite history."""
    mirror = rule.model_copy(update=changes)
    rewrites = "method" not in changes and rule.method in (Method.HARDRESET, Method.REPLAY)
    if not (rewrites or rule.follow_rewrites) or _stays_on_its_branch(context, rule, mirror):
        return mirror
    tamed: dict[str, Any] = {"follow_rewrites": False}
    if rewrites:
        warning = (
            f"The config's {rule.method} rule is not for this branch, so the method is auto; "
            f"pass --method {rule.method} if you mean it."
        )
        tamed |= {"method": Method.AUTO, "warnings": (*rule.warnings, warning)}
    return mirror.model_copy(update=tamed)


def _stays_on_its_branch(context: SyncContext, rule: Mirror, mirror: Mirror) -> bool:
    if mirror.branches or (mirror.branch == rule.branch and not rule.branches):
        return True
    if rule.branch:
        return False
    if rule.branches:
        return makes_branch(rule, mirror.branch or _default_branch(context, mirror) or "")
    return mirror.branch == _default_branch(context, mirror)


def _default_branch(context: SyncContext, mirror: Mirror) -> str | None:
    try:
        mirror.require_variables()
        with connect(mirror, context, upstream_optional=True) as connection:
            return connection.fork.default_branch()
    except (MirrorbotError, OSError):
        return None  # The run meets the same trouble, and reports it as its outcome.


def _rule_for(branch: str, mirrors: list[Mirror]) -> Mirror:
    """The rule that names the branch, or whose globs make it, or else the most general one."""

    def fit(mirror: Mirror) -> tuple[bool, ...]:
        return (
            mirror.branch == branch,
            makes_branch(mirror, branch),
            not mirror.branches,
            not mirror.branch,
        )

    return max(mirrors, key=fit)
