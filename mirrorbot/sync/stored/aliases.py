"""Empty commits that name an upstream commit, for a marker that must not point at it.

GitHub refuses a token without the `workflows` permission any push that brings workflow files,
and a marker on upstream's own commit would bring those that `keep` left out. The message is a
stored format, described in docs/architecture.md.
"""

import re
from collections.abc import Iterable

from mirrorbot.git.repository import Repository

_MESSAGE = "An alias of upstream's commit {}\n"
_NAMED = re.compile(_MESSAGE.format("([0-9a-f]{40,64})") + r"\s*")


def write_aliases(cache: Repository, commits: Iterable[str]) -> dict[str, str]:
    """Make an alias for each of these commits."""
    tree = cache.empty_tree()
    return {sha: cache.write_commit(tree, [], _MESSAGE.format(sha)) for sha in set(commits)}


def read_aliases(cache: Repository, values: Iterable[str]) -> dict[str, str]:
    """Find the aliases among these markers' values, by the commit that each names."""
    wanted = sorted(set(values))
    return {
        named[1]: commit.sha
        for commit in (cache.commits("--no-walk", *wanted) if wanted else ())
        if not commit.parents and (named := _NAMED.fullmatch(commit.message))
    }
