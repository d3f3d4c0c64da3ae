"""Chooses how a mirror's conflicts are resolved, and where its fork's decisions are read from."""

from dataclasses import replace
from functools import partial

from mirrorbot.changelog.globs import path_matcher
from mirrorbot.git.trees import PathFilter
from mirrorbot.merging.built_in import built_in_rules
from mirrorbot.merging.finishing import finished
from mirrorbot.merging.memory.sources import ForkHistory
from mirrorbot.merging.merger import Resolver
from mirrorbot.settings.model import Mirror
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.selection import makes_branch
from mirrorbot.sync.stored.markers import (
    BACKUP_PREFIX,
    PROPOSAL_PREFIX,
    backup_origin,
    marked_branch,
)
from mirrorbot.sync.verify.resolvers import with_user_rules

_NEWEST_BACKUPS = 200
_FEW_BRANCHES = 200


def resolver_for(
    connection: Connection, fork_branch: ForkBranch, target: str, *, at_once: bool = False
) -> Resolver | None:
    """Make the resolver that the mirror's settings ask for.

    `at_once` runs users' commands here and now, for a person who is waiting.
    """
    mirror, cache = connection.mirror, connection.cache
    if mirror.resolutions == "off":
        return None
    history = partial(_fetch_history, connection, fork_branch, target)
    rules = built_in_rules(cache, connection.context.home, fork_branch.view, target, history)
    built_in = replace(rules, skipped=decided_by_user(mirror))
    resolver = with_user_rules(connection, fork_branch.name, built_in, at_once=at_once)
    return finished(cache, resolver or built_in)


def decided_by_user(mirror: Mirror) -> PathFilter:
    """Whether the first of `resolvers` that matches a path has something to do."""

    def is_decided(path: str) -> bool:
        rules = (r for r in mirror.resolvers if path_matcher(r.paths, "`resolvers`")(path))
        rule = next(rules, None)
        return bool(rule and (rule.take or rule.run))

    return is_decided


def _fetch_history(connection: Connection, fork_branch: ForkBranch, target: str) -> ForkHistory:
    fork, listed = connection.fork, connection.fork.listing.refs
    backups = sorted(
        (origin[1], name)
        for name in listed
        if name.startswith(BACKUP_PREFIX) and (origin := backup_origin(name))
    )
    upstream, copies = _fetch_upstreams(connection)
    upstream += [target, *fork_branch.markers.followed.values()]
    names = [name for name in listed if name.startswith("refs/heads/") and name not in copies]
    tips = fork.fetch([*names, *(name for _, name in backups[-_NEWEST_BACKUPS:])])
    fork.transport.fetch_files(list(tips.values()), upstream)
    synced = {f"refs/heads/{name}" for name in _synced_branches(connection)}
    proposals = f"refs/heads/{PROPOSAL_PREFIX}"
    committer = connection.mirror.committer or ""
    return ForkHistory(
        synced=[fork_branch.tip, *(tip for name, tip in tips.items() if name in synced)],
        upstream=upstream,
        others=list(tips.values()),
        proposals=[tip for name, tip in tips.items() if name.startswith(proposals)],
        backups=[tip for name, tip in tips.items() if name.startswith(BACKUP_PREFIX)],
        bot_emails=[committer.rpartition("<")[2].removesuffix(">")] if committer else [],
    )


def _fetch_upstreams(connection: Connection) -> tuple[list[str], set[str]]:
    """Upstream's tips, and the names of the fork's branches that are the same as upstream's."""
    fork, upstream = connection.fork, connection.upstream
    if upstream.endpoint.remote == fork.endpoint.remote:
        return [], set()
    ours, theirs = fork.listing.refs, upstream.listing.refs
    names = [name for name in theirs if name.startswith("refs/heads/")]
    copies = {name for name in names if ours.get(name) == theirs[name]}
    if len(names) > _FEW_BRANCHES:
        names = [name for name in names if name in ours and name not in copies]
    upstream.fetch(names)
    return [*{*connection.cache.refs("refs/heads/", "refs/tags/").values()}], copies


def _synced_branches(connection: Connection) -> set[str | None]:
    """The default branch, and those that the settings or the markers of earlier syncs name."""
    mirror, fork = connection.mirror, connection.fork
    rules = [mirror, *(m for m in connection.context.config.mirrors if m.fork == mirror.fork)]
    return {
        fork.listing.default_branch,
        *map(marked_branch, fork.listing.refs),
        *(rule.branch for rule in rules),
        *(name for name in fork.branches if any(makes_branch(rule, name) for rule in rules)),
    } - {None}
