"""Pairs the stored rows with the mirrors that they belong to, and says what trouble each is in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mirrorbot.render.digest_views import Trouble
from mirrorbot.results import Cause, Outcome
from mirrorbot.settings.model import Config, Digest, Mirror
from mirrorbot.store import Store
from mirrorbot.store.records import BranchState
from mirrorbot.store.states import only_needs_a_look

_TROUBLES: dict[Outcome, Trouble] = {
    Outcome.CONFLICT: "conflict",
    Outcome.HELD: "held",
    Outcome.FAILED: "failed",
}
_GONE = (Cause.RETIRED, Cause.UPSTREAM_BRANCH_DELETED, Cause.BRANCH_DELETED)


@dataclass(frozen=True)
class Branch:
    mirror: Mirror
    state: BranchState
    mirror_checked_at: float
    """The mirror's latest run, on any branch."""
    has_siblings: bool

    @property
    def watch_only(self) -> bool:
        return self.state.result.fork is None

    @property
    def label(self) -> str:
        return ":".join(self.state.key) if self.has_siblings else self.state.mirror

    @property
    def retired(self) -> bool:
        """The mirror still runs, but no longer on this branch."""
        silence = self.mirror_checked_at - self.state.checked_at
        return silence > self.mirror.stale_after.total_seconds()

    @property
    def put_off(self) -> bool:
        """The last run ended too soon to say whether all is well, as on a rate limit."""
        result = self.state.result
        has_got_somewhere = result.pull_request or result.proposal_commit or result.landed
        return result.outcome is Outcome.WAITING and not has_got_somewhere

    @property
    def stopped(self) -> bool:
        """Runs no longer even look at the branch, as when it is archived or the App is gone."""
        result = self.state.result
        is_gone = result.before is None or result.cause in _GONE
        return result.outcome is Outcome.SKIPPED and is_gone

    def is_silent(self, now: float) -> bool:
        """Whether the mirror has not run for `stale_after`. A digest checks a watch-only one."""
        silence = now - self.mirror_checked_at
        return silence > self.mirror.stale_after.total_seconds() and not self.watch_only

    def trouble(self, now: float) -> Trouble | None:
        state, too_long_ago = self.state, now - self.mirror.stale_after.total_seconds()
        if self.retired or state.result.outcome is Outcome.SKIPPED:
            return None
        if only_needs_a_look(state.result):
            return "resolved"
        if state.result.outcome in _TROUBLES:
            return _TROUBLES[state.result.outcome]
        if self.is_silent(now):
            return "stale"
        if state.stuck_since is not None and state.stuck_since < too_long_ago:
            return "stale" if self.put_off else "left-waiting"
        return None


def branches_of(mirrors: Sequence[Mirror], states: Iterable[BranchState]) -> list[Branch]:
    """Pair the states with their mirrors, in the mirrors' order. Other states are left out."""
    rows = defaultdict(list)
    for state in states:
        rows[state.mirror].append(state)
    branches = []
    for mirror in mirrors:
        own = rows.pop(mirror.name, [])
        checked_at = max((state.checked_at for state in own), default=0)
        branches += [Branch(mirror, state, checked_at, len(own) > 1) for state in own]
    return branches


def stored_branches(digest: Digest, mirrors: Sequence[Mirror], store: Store) -> list[Branch]:
    """The branches of those of the mirrors that the destination covers."""
    covered = list(filter(digest.covers, mirrors))
    return branches_of(covered, store.mirrors.states([mirror.name for mirror in covered]))


def known_mirrors(
    config: Config, states: Iterable[BranchState], *, everything: bool = False
) -> list[Mirror]:
    """The config's own mirrors, and stored ones that it stands for without naming them.

    Those are the forks that its patterns or its App found, or all if it lists no mirror.
    """
    listed = [mirror for mirror in config.mirrors if not mirror.is_pattern]
    patterns = [mirror for mirror in config.mirrors if mirror.is_pattern]
    names = {mirror.name for mirror in listed}
    fallback = config.defaults if everything or config.app or not config.mirrors else None
    found = {}
    for state in states:
        fork = state.result.fork
        rule = next((pattern for pattern in patterns if pattern.covers(fork or "")), fallback)
        if rule and state.mirror not in names:
            upstream = state.position.upstream if state.position else state.result.upstream
            keys = {"name": state.mirror, "fork": fork, "upstream": upstream}
            found[state.mirror] = rule.model_copy(update=keys)
    return [*listed, *found.values()]
