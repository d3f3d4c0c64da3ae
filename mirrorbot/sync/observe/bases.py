"""Finds the upstream commits that a branch stands on, on whichever release they lie."""

from mirrorbot.git.repository import Repository
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.ownership import ForkWork, fork_work


def work_on_any_release(connection: Connection, fork_branch: ForkBranch) -> ForkWork:
    """The branch's own commits: those that are on none of upstream's branches and tags."""
    bases, keep = upstream_bases(connection, fork_branch), connection.mirror.keep
    return fork_work(connection.cache, fork_branch.tip, fork_branch.view, bases, keep)


def upstream_bases(connection: Connection, fork_branch: ForkBranch) -> list[str]:
    """The newest commits of upstream's branches and tags that the branch has.

    Only first parents count, so a patch that upstream has merged is still the fork's.
    """
    cache, upstream, view = connection.cache, connection.upstream, fork_branch.view
    listed = upstream.listing.refs
    names = [f"refs/heads/{name}" for name in upstream.branches]
    names += [name for name in listed if name.startswith("refs/tags/")]
    tips = set(filter(None, cache.peeled(list(upstream.fetch(names).values()))))
    bases = _reached_by(cache, view, tips)
    bases |= {fork_branch.landing.upstream} if fork_branch.landing else set()
    return sorted(_newest(cache, bases))


def _reached_by(cache: Repository, view: str, tips: set[str]) -> set[str]:
    """On each tip's first-parent line, the newest commit that `view` has."""
    asked = "".join(f"{line}\n" for line in (*tips, f"^{view}")).encode()
    listed = cache.text("rev-list", "--first-parent", "--parents", "--stdin", stdin=asked)
    lacking = {words[0]: words[1:2] for words in map(str.split, listed.splitlines())}
    return tips.union(*lacking.values()) - lacking.keys()


def _newest(cache: Repository, commits: set[str]) -> list[str]:
    """Without those that another one contains."""
    asked = "".join(f"{commit}\n^{commit}^@\n" for commit in commits).encode()
    return cache.text("rev-list", "--stdin", stdin=asked).split() if commits else []
