"""Works out what lies between a fork's branch and one upstream commit."""

from dataclasses import dataclass

from mirrorbot.git.repository import Repository
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.observe.ownership import ForkWork, fork_work
from mirrorbot.sync.stored.markers import Marker


@dataclass(frozen=True)
class Range:
    target: str
    work: ForkWork
    bases: tuple[str, ...] = ()
    """The newest commits that the fork and the target share."""
    merged: tuple[str, ...] = ()
    """The newest upstream commits that the fork has, even if they lie beyond the target."""
    new_commits: int = 0
    later_commits: int = 0
    """Upstream's commits that are wanted too, and lie beyond the target."""
    followed: str | None = None
    """The new value for the marker by which a rewrite shows, if it needs one."""
    repeats_undone: bool = False


def range_to(cache: Repository, seen: Observation, target: str, *, replays: bool) -> Range:
    view, markers = seen.fork_branch.view, seen.fork_branch.markers
    undone, followed = markers[Marker.UNDONE], markers.followed.get(seen.upstream_branch)
    on_branch = cache.contains(seen.upstream_tip, target)
    is_earlier = on_branch and target != seen.upstream_tip
    advances = on_branch and not (
        followed and followed in seen.fork_branch.followed and cache.contains(followed, target)
    )
    bases = cache.merge_bases(view, target)
    return Range(
        target,
        _fork_work(cache, seen, target, replays),
        bases,
        merged=cache.merge_bases(view, seen.upstream_tip) if is_earlier else bases,
        new_commits=cache.count(target, f"^{view}"),
        later_commits=cache.count(seen.wanted, "--not", target, view)
        if target != seen.wanted
        else 0,
        followed=seen.upstream_tip if seen.rewrite else target if advances else None,
        repeats_undone=bool(undone and cache.contains(target, undone)),
    )


def _fork_work(cache: Repository, seen: Observation, target: str, replays: bool) -> ForkWork:
    fork_branch = seen.fork_branch
    tips = {seen.upstream_tip, *fork_branch.followed} - {target}
    if replays:
        # A patch that upstream merged only after the target is still the fork's to carry.
        tips = {sha for tip in tips for sha in _taken_from_line(cache, tip, fork_branch.view)}
    upstreams = [target, *sorted(tips)]
    upstreams += seen.rewrite.former_tips if seen.rewrite else ()
    upstreams += [fork_branch.landing.upstream] if fork_branch.landing else []
    return fork_work(cache, fork_branch.tip, fork_branch.view, upstreams, seen.mirror.keep)


def _taken_from_line(cache: Repository, tip: str, view: str) -> tuple[str, ...]:
    """Find the newest commit on `tip`'s first-parent line that the fork has, if there is one."""
    lacking = cache.shas("--first-parent", tip, f"^{view}")
    return cache.commit(lacking[-1]).parents[:1] if lacking else (tip,)
