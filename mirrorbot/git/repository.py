"""Questions to a bare repository, and the few ways of writing to one."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mirrorbot.errors import MirrorbotError
from mirrorbot.git.environment import (
    GitConfig,
    allowed_config,
    config_environment,
    isolated_environment,
    read_config,
)
from mirrorbot.git.failures import DISK_FULL, gist
from mirrorbot.git.process import Finished, GitError, Watch, run_git
from mirrorbot.git.remote import Remote

BOT_NAME = "mirrorbot"
BOT_EMAIL = "mirrorbot@noreply.invalid"

_FIXED_CONFIG: GitConfig = [
    ("core.hooksPath", os.devnull),
    # Git looks for this under ~/.config even with no config file.
    ("core.attributesFile", os.devnull),
    ("gc.autoDetach", "false"),
    ("maintenance.auto", "false"),
    ("fetch.recurseSubmodules", "no"),
    # Unpacking reports no progress, so a slow download would look like a hang.
    ("fetch.unpackLimit", "1"),
    # Only with the graph are walks exact when commit dates are skewed.
    ("core.commitGraph", "true"),
    ("fetch.writeCommitGraph", "true"),
]


class Route(Protocol):
    """The way to one remote."""

    @property
    def remote(self) -> Remote: ...

    def config(self) -> GitConfig: ...


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    time: int
    committer_email: str
    authorship: str
    """Who wrote it and when, which survives a rebase."""
    message: str

    @property
    def title(self) -> str:
        return self.message.strip().partition("\n")[0].strip()

    @property
    def identity(self) -> str:
        """What a commit shares with its rebased, amended and cherry-picked copies."""
        return f"{self.authorship} {self.title}"


@dataclass(frozen=True)
class TreeEntry:
    """One side of a changed path. A path that is absent has mode 000000."""

    mode: str
    object_id: str


def displayable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


class Repository:
    def __init__(self, path: Path, lock: int | None = None, *, blobless: bool = False) -> None:
        self.path = path
        self.blobless = blobless
        self.promisors: dict[str, Route] = {}
        """The remotes that a blobless repository gets missing files from, by git's names."""
        self._user_configs: dict[str, GitConfig] = {}
        self._lock = lock
        self._commits: dict[str, Commit] = {}
        self._ancestry: dict[tuple[str, str], bool] = {}
        self._merge_bases: dict[tuple[str, str], tuple[str, ...]] = {}
        self._folders: dict[tuple[str, str], list[str]] = {}

    def environment(
        self, config: Iterable[tuple[str, str]] = (), route: Route | None = None
    ) -> dict[str, str]:
        """The variables for a command that takes `route`, or with none may fetch missing files."""
        taken = [route] if route else list(self.promisors.values())
        # A command that may reach an unsealed remote needs the machine's credentials.
        trusted = next((each.remote for each in taken if not each.remote.sealed), None)
        routes = self.promisors.values() if self.promisors else taken
        settings = [
            *(self.user_config(trusted) if trusted else ()),
            *_FIXED_CONFIG,
            ("safe.directory", str(self.path)),
            *(entry for each in routes for entry in each.config()),
            *config,
        ]
        hiding = taken[0].remote.environment() if taken and not trusted else {}
        return isolated_environment(settings) | hiding

    def user_config(self, remote: Remote) -> GitConfig:
        """The part of the user's git config that may be used to reach this remote."""
        if known := self._user_configs.get("", self._user_configs.get(remote.url)):
            return allowed_config(known)
        asked = [f"--git-dir={self.path}", "config", "--list", "-z"]
        env = config_environment([("remote.origin.url", remote.git_url)])
        finished = run_git(self.path, asked, env=env)
        if finished.status:
            raise GitError(f"Git cannot read its config ({gist(finished.errors)}); mend that.")
        config = read_config(finished.output)
        depends_on_url = any(key.startswith("includeif.hasconfig:") for key, _ in config)
        self._user_configs[remote.url if depends_on_url else ""] = config
        return allowed_config(config)

    def attempt(
        self,
        *arguments: str,
        stdin: bytes = b"",
        config: Iterable[tuple[str, str]] = (),
        env: Mapping[str, str] | None = None,
        watch: Watch | None = None,
        route: Route | None = None,
    ) -> Finished:
        return run_git(
            self.path,
            [f"--git-dir={self.path}", *arguments],
            stdin=stdin,
            env=self.environment(config, route) | dict(env or {}),
            lock=self._lock,
            watch=watch,
        )

    def output(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        finished = self.attempt(*arguments, stdin=stdin, env=env)
        if finished.status:
            raise self.failure(arguments[0], finished)
        return finished.output

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, stdin=stdin)).removesuffix("\n")

    def ever_held(self, tip: str, path: str, content: bytes) -> bool:
        wanted = f"--find-object={self.text('hash-object', '--stdin', stdin=content)}"
        return bool(self.output("log", "-1", "--full-history", wanted, tip, "--", path))

    def failure(self, command: str, finished: Finished) -> MirrorbotError:
        said = gist(finished.errors)
        if re.search(DISK_FULL, finished.errors):
            return MirrorbotError(f"The disk under {self.path} is full ({said}); free some space.")
        return GitError(f"git {command} failed in the cache at {self.path} ({said}).")

    def refs(self, *prefixes: str) -> dict[str, str]:
        lines = self.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
        return {name: sha for name, _, sha in (line.partition(" ") for line in _lines(lines))}

    def set_refs(self, values: Mapping[str, str | None]) -> None:
        orders = (f"update {n} {sha}\n" if sha else f"delete {n}\n" for n, sha in values.items())
        if values:
            self.output("update-ref", "--no-deref", "--stdin", stdin=os.fsencode("".join(orders)))

    def resolve(self, revision: str) -> str | None:
        if revision in self._commits:
            return revision
        finished = self.attempt(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
        )
        return None if finished.status else finished.output.decode().strip()

    def peeled(self, objects: Sequence[str]) -> list[str | None]:
        """The commit that each object id stands for; None if it is absent or no commit."""
        asked = "".join(f"{name}^{{commit}}\n" for name in objects).encode()
        answers = _lines(self.text("cat-file", "--batch-check=%(objectname)", stdin=asked))
        return [None if " " in answer else answer for answer in answers]

    def lacking(self, commits: Sequence[str]) -> list[str]:
        return [sha for sha, found in zip(commits, self.peeled(commits), strict=True) if not found]

    def commit(self, sha: str) -> Commit:
        if sha not in self._commits:
            self._commits[sha] = self.commits("--max-count=1", sha)[0]
        return self._commits[sha]

    def commits(self, *selection: str) -> list[Commit]:
        layout = "--format=%x00%H%n%T%n%P%n%ct%n%ce%n%ae %at%n%B"
        listed = self.output("rev-list", "--no-commit-header", layout, *selection, "--")
        commits = []
        for record in listed.decode(errors="replace").split("\0")[1:]:
            sha, tree, parents, time, committer, authorship, message = record.split("\n", 6)
            commits.append(
                Commit(
                    sha, tree, (*parents.split(),), int(time or 0), committer, authorship, message
                )
            )
        self._commits.update((commit.sha, commit) for commit in commits)
        return commits

    def shas(self, *selection: str) -> list[str]:
        return self.text("rev-list", *selection, "--").split()

    def count(self, *selection: str) -> int:
        return int(self.text("rev-list", "--count", *selection, "--"))

    def contains(self, tip: str, commit: str) -> bool:
        if tip != commit and (tip, commit) not in self._ancestry:
            finished = self.attempt("merge-base", "--is-ancestor", commit, tip)
            # Git answers "no" as well when it cannot read a commit on the way.
            if finished.status > 1 or "error:" in finished.errors:
                raise self.failure("merge-base", finished)
            self._ancestry[tip, commit] = finished.status == 0
        return tip == commit or self._ancestry[tip, commit]

    def merge_bases(self, one: str, other: str) -> tuple[str, ...]:
        if (one, other) not in self._merge_bases:
            finished = self.attempt("merge-base", "--all", one, other)
            if finished.status > 1 or "error:" in finished.errors:
                raise self.failure("merge-base", finished)
            self._merge_bases[one, other] = tuple(finished.output.decode().split())
        return self._merge_bases[one, other]

    def changes(self, old: str, new: str) -> dict[str, TreeEntry]:
        """The paths that differ, each with its entry in `new`."""
        fields = self.text("diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
        return {
            path: TreeEntry(*summary.split()[1:4:2])
            for summary, path in zip(fields[::2], fields[1::2], strict=False)
        }

    def paths_by_commit(self, commits: Sequence[Commit]) -> dict[str, set[str]]:
        """What each commit changed against its first parent."""
        pairs = "".join(" ".join((commit.sha, *commit.parents[:1])) + "\n" for commit in commits)
        listed = self.text(
            "diff-tree", "--stdin", "-r", "-z", "--root", "--no-renames", stdin=pairs.encode()
        )
        paths: dict[str, set[str]] = {commit.sha: set() for commit in commits}
        fields = iter(listed.split("\0")[:-1])
        current: set[str] = set()
        for field in fields:
            if field.startswith(":"):
                current.add(next(fields))
            else:
                current = paths[field]
        return paths

    def read(self, revision: str, path: str) -> bytes:
        """A file's content; empty when it is absent."""
        finished = self.attempt("cat-file", "blob", f"{revision}:{path}")
        if finished.status and self.text("ls-tree", revision, f"./{path}").split()[1:2] == ["blob"]:
            raise self.failure("cat-file", finished)
        return finished.output

    def files_under(self, commit: str, folder: str) -> list[str]:
        if (commit, folder) not in self._folders:
            listed = self.text("ls-tree", "-r", "-z", "--name-only", commit, f"{folder}/")
            self._folders[commit, folder] = listed.split("\0")[:-1]
        return self._folders[commit, folder]

    def write_object(self, kind: str, content: bytes) -> str:
        return self.text("hash-object", "-t", kind, "-w", "--literally", "--stdin", stdin=content)

    def empty_tree(self) -> str:
        return self.write_object("tree", b"")

    def write_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        """Write a commit for the cache's own use. `Committer` makes those that are published."""
        time = max((self.commit(parent).time for parent in parents), default=0)
        bot = f"{BOT_NAME} <{BOT_EMAIL}> {time} +0000".encode()
        headers = {b"author": bot, b"committer": bot}
        return self.write_raw_commit(tree, parents, headers, message.encode(errors="replace"))

    def write_raw_commit(
        self, tree: str, parents: Sequence[str], headers: Mapping[bytes, bytes], message: bytes
    ) -> str:
        """Write exactly these bytes, which `git commit-tree` would tidy."""
        links = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents)]
        head = b"\n".join([*links, *map(b" ".join, headers.items())])
        sha = self.write_object("commit", head + b"\n\n" + message)
        *_, email, time, _ = headers[b"committer"].decode(errors="replace").split()
        text = message.decode(errors="replace")
        self._commits[sha] = Commit(sha, tree, tuple(parents), int(time), email[1:-1], "", text)
        return sha

    def edit_tree(self, tree: str, entries: Mapping[str, TreeEntry]) -> str:
        if not entries:
            return tree
        index = self.path / "scratch-index"
        env = {"GIT_INDEX_FILE": str(index)}
        orders = "".join(f"{e.mode} {e.object_id}\t{path}\0" for path, e in entries.items())
        index.unlink(missing_ok=True)
        self.output("read-tree", tree, env=env)
        self.output("update-index", "-z", "--index-info", stdin=os.fsencode(orders), env=env)
        # Without --missing-ok a blobless cache would download every file.
        return self.output("write-tree", "--missing-ok", env=env).decode().strip()


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []
