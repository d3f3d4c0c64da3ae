"""Finds the upstream commits that a branch stands on, on whichever release they lie."""

import re
from collections.abc import Iterable

from mirrorbot.git.listing import TAGS
from mirrorbot.git.repository import Repository
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.fork_branch import ForkBranch
from mirrorbot.sync.observe.ownership import ForkWork, fork_work

_RELEASE = "stable|lts|maint|maintenance|rel|releases?"
_LINE = f"main|master|trunk|develop|dev|next|{_RELEASE}"
_LASTING_BRANCH = re.compile(
    rf"(?i)(?:{_RELEASE})(?:/.+|[-_]?v?\d.*)"  # release/june, rel-4
    rf"|(?:{_LINE})(?:[-_/]?v?\d+(?:\.(?:\d+|x|y))*)?"  # stable, dev-2.1
    rf"|.*\d[-_/](?:{_LINE})"  # 7-1-stable
    r"|[rv]?\d+(?:\.\d+)+|[rv]\d+"  # 3.12, r2.15, v2
    r"|(?:[a-z]+[-_/]?)?v?\d+(?:\.\d+)*(?:\.[xy])+"  # 8.x, linux-6.1.y
)
_WORD_AND_VERSION = re.compile(r"(?i)[a-z]+[-_/]?v?(\d+(?:\.\d+)+)")


def work_on_any_release(connection: Connection, fork_branch: ForkBranch, tip: str) -> ForkWork:
    """The branch's own commits: those that are not from upstream's `tip` or any release."""
    bases, keep = upstream_bases(connection, fork_branch, tip), connection.mirror.keep
    return fork_work(connection.cache, fork_branch.tip, fork_branch.view, bases, keep)


def upstream_bases(connection: Connection, fork_branch: ForkBranch, target: str) -> list[str]:
    """The newest commits that the branch has of `target`, and of upstream's tags and releases.

    Only first parents count, so a patch that upstream has merged is still the fork's. So is one
    that someone has pushed to a topic branch there, which only its name tells from a release's.
    """
    cache, upstream, view = connection.cache, connection.upstream, fork_branch.view
    followed = (upstream.listing.default_branch, connection.mirror.upstream_branch)
    tags = upstream.listing.under(TAGS)
    lasting = [n for n in upstream.branches if n in followed or is_release_branch(n, tags)]
    names = [f"refs/heads/{name}" for name in lasting]
    names += [TAGS + name for name in tags]
    tips = set(filter(None, cache.peeled(list(upstream.fetch(names).values()))))
    bases = _reached_by(cache, view, tips | {target})
    bases |= {fork_branch.landing.upstream} if fork_branch.landing else set()
    return sorted(_newest(cache, bases))


def is_release_branch(name: str, tags: Iterable[str]) -> bool:
    """Whether it is named like one. Only the tags tell `openssl-3.0` from the topic `cuda-12.4`."""
    if _LASTING_BRANCH.fullmatch(name):
        return True
    if not (named := _WORD_AND_VERSION.fullmatch(name)):
        return False
    of_that_version = re.compile(rf"\D*{re.escape(named[1])}(?!\d)")
    return any(map(of_that_version.match, tags))


def _reached_by(cache: Repository, view: str, tips: set[str]) -> set[str]:
    """On each tip's first-parent line, the newest commit that `view` has."""
    asked = "".join(f"{line}\n" for line in (*tips, f"^{view}")).encode()
    listed = cache.text("rev-list", "--first-parent", "--parents", "--stdin", stdin=asked)
    lacking = {words[0]: words[1:2] for words in map(str.split, listed.splitlines())}
    return tips.union(*lacking.values()) - lacking.keys()


def _newest(cache: Repository, commits: set[str]) -> list[str]:
    """Those of the commits that no other one contains."""
    asked = "".join(f"{commit}\n^{commit}^@\n" for commit in commits).encode()
    return cache.text("rev-list", "--stdin", stdin=asked).split() if commits else []
