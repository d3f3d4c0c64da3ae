"""Real bare repositories with fixed identities and a fixed clock."""

import itertools
import subprocess
from pathlib import Path

EPOCH = 1_700_000_000
AUTHOR = "Test Author <author@example.invalid>"
_ticks = itertools.count()


def reset_clock():
    global _ticks
    _ticks = itertools.count()


def run_git(folder, *arguments, stdin=None):
    done = subprocess.run(["git", "-C", str(folder), *arguments], input=stdin, capture_output=True)
    assert done.returncode == 0, f"git {arguments}: {done.stderr.decode(errors='replace')}"
    return done.stdout.decode(errors="replace").rstrip("\n")


def _bytes(value):
    return value if isinstance(value, bytes) else value.encode()


def _data(value):
    return b"data %d\n%s\n" % (len(_bytes(value)), _bytes(value))


def _quoted(path):
    return b'"' + b"".join(b"\\%03o" % byte for byte in _bytes(path)) + b'"'


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    def __str__(self):
        return str(self.path)

    @classmethod
    def create(cls, path, branch="main"):
        Path(path).mkdir(parents=True)
        run_git(path, "init", "-q", "--bare", "--template=", f"--initial-branch={branch}")
        return cls(path)

    def clone(self, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self.git("clone", "-q", "--bare", "--template=", ".", str(path))
        return Repo(path)

    def git(self, *arguments, stdin=None):
        return run_git(self.path, *arguments, stdin=stdin)

    def commit(self, message, files=None, *, branch="main", parents=None, author=AUTHOR, when=None):
        """Commit on top of `branch`, or of `parents`. A file whose content is None is deleted."""
        if parents is None:
            parents = [tip] if (tip := self.tip(branch)) else []
        person = b"%s %d +0000\n" % (_bytes(author), when or EPOCH + 60 * next(_ticks))
        stream = [b"commit refs/heads/%s\nmark :1\n" % _bytes(branch)]
        stream += [b"author " + person, b"committer " + person, _data(message)]
        stream += [b"from %s\n" % _bytes(parent) for parent in parents[:1]]
        stream += [b"merge %s\n" % _bytes(parent) for parent in parents[1:]]
        for path, content in (files or {}).items():
            if content is None:
                stream.append(b"D %s\n" % _quoted(path))
            else:
                stream += [b"M 100644 inline %s\n" % _quoted(path), _data(content)]
        stream.append(b"\nget-mark :1\n")
        return self.git("fast-import", "--quiet", "--force", stdin=b"".join(stream))

    def refs(self, prefix="refs/"):
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", prefix)
        return dict(line.split() for line in lines.splitlines())

    def tip(self, branch="main"):
        return self.refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def read(self, path, revision="main"):
        return self.git("cat-file", "blob", f"{revision}:{path}")

    def files(self, revision="main"):
        return set(filter(None, self.git("ls-tree", "-rz", "--name-only", revision).split("\0")))

    def commits(self, *revisions):
        """Commits reachable from the revisions, or from any ref."""
        return set(self.git("rev-list", *(revisions or ["--all"])).split())

    def subjects(self, revision="main"):
        return self.git("log", "--format=%s", revision).splitlines()
