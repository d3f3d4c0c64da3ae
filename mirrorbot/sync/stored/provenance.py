"""How a commit says which upstream work it holds when its ancestry cannot.

The trailer and the tracked file are stored formats, described in docs/architecture.md.
"""

import re
from collections.abc import Iterable

from mirrorbot.errors import NeedsPerson
from mirrorbot.git.repository import Commit, Repository, TreeEntry
from mirrorbot.git.trees import with_parents

_TRAILER = "Mirrorbot-Upstream"
_HAS_TRAILER = re.compile(rf"(?m)^\s*{_TRAILER}: ([0-9a-f]{{40,64}})")
BACKPORT_TRAILER = "Mirrorbot-Backport"
_HAS_BACKPORT_TRAILER = re.compile(rf"(?m)^\s*{BACKPORT_TRAILER}: ([0-9a-f]{{40,64}})")
KEEPING_TITLE = "Keep the fork's own version of some paths"
_FOLDER = ".mirrorbot"
_TRACKED_COMMIT = re.compile(rb"(?m)^([0-9a-f]{40,64})\s*$")


def trailer(upstream_commit: str) -> str:
    return f"{_TRAILER}: {upstream_commit}"


def carries_upstream(commit: Commit) -> bool:
    """Whether it has the trailer of the bot's merges, squashes and copies, or only quotes it."""
    return bool(named_upstream(commit))


def named_upstream(commit: Commit) -> list[str]:
    return _HAS_TRAILER.findall(commit.message)


def is_keeping_commit(commit: Commit) -> bool:
    return carries_upstream(commit) and commit.title == KEEPING_TITLE


def backport_trailers(original: str) -> str:
    """Git's own line for a cherry-pick, and one that marks the copy as made by `backport`."""
    return f"(cherry picked from commit {original})\n{BACKPORT_TRAILER}: {original}"


def backported(commit: Commit) -> list[str]:
    """The upstream commits that this one is a backport of. A squash names several."""
    return _HAS_BACKPORT_TRAILER.findall(commit.message)


def tracked_path(branch: str) -> str:
    return f"{_FOLDER}/{branch}"


def is_tracked_path(path: str) -> bool:
    return path.startswith(tracked_path(""))


def with_tracked_file(cache: Repository, tree: str, branch: str, upstream_commit: str) -> str:
    """A file survives "Squash and merge", a clone and a move to another host; refs may not."""
    if cache.text("ls-tree", tree, _FOLDER).split()[1:2] not in ([], ["tree"]):
        raise NeedsPerson(
            f"A file named {_FOLDER} is in the way of {tracked_path(branch)}, where squashes and "
            "rebases are noted; rename it, or use the merge method."
        )
    content = (
        f"# The last upstream commit that mirrorbot synced to this branch.\n{upstream_commit}\n"
    )
    blob = cache.write_object("blob", content.encode())
    return cache.edit_tree(tree, {tracked_path(branch): TreeEntry("100644", blob)})


def tracked_commits(cache: Repository, commit: str) -> dict[str, str]:
    """Every branch's file is read, so that a renamed or copied branch knows its past."""
    return {
        path: found[1].decode()
        for path in cache.files_under(commit, _FOLDER)
        if (found := _TRACKED_COMMIT.search(cache.read(commit, path)))
    }


def tracked_within(cache: Repository, commit: str, sources: Iterable[str]) -> list[str]:
    """The tracked commits that lie in `sources`; a file may name anything at all."""
    named = [sha for sha in tracked_commits(cache, commit).values() if cache.resolve(sha) == sha]
    return [sha for sha in named if any(cache.contains(source, sha) for source in sources)]


def view_of(cache: Repository, commit: str, upstream_commits: Iterable[str]) -> str:
    """`commit` as if it had merged these, so that git's own merges and ranges come out right."""
    lacking = [sha for sha in dict.fromkeys(upstream_commits) if not cache.contains(commit, sha)]
    return with_parents(cache, cache.commit(commit).tree, [commit, *lacking]) if lacking else commit
