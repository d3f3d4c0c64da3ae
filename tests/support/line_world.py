"""An upstream and a fork whose people use plain git at random, and a ledger of their lines.

Every line that anyone writes is unique, so a line that goes missing can be told from the rest.
"""

import subprocess
from itertools import count

from tests.support.repos import Repo, run_git

BRANCHES = ("main", "release/1.x", "v1", "été+1", "a#b")
ATTRIBUTES = "NEWS merge=union\n*.lock -merge\nwide.txt conflict-marker-size=12\n"
FILES = ("a.txt", "src/b.txt", "wide.txt", "NEWS", "deps.lock", "ci/job.txt")
KEPT = "/ci/"
_LETTERS = str.maketrans("0123456789", "ghijklmnop")  # Digits would look like versions.


def lines_at(repo, revision, *paths):
    command = ["git", "-C", str(repo), "grep", "-h", "^line ", revision, "--", *paths]
    return set(subprocess.run(command, capture_output=True, text=True).stdout.splitlines())


def succeeds(clone, *words):
    """Run git, and leave the checkout as it was if that fails."""
    if subprocess.run(["git", "-C", str(clone), *words], capture_output=True).returncode == 0:
        return True
    subprocess.run(["git", "-C", str(clone), words[0], "--abort"], capture_output=True)
    clone.git("reset", "-q", "--hard")
    return False


class LineWorld:
    def __init__(self, host, folder, random):
        self.folder, self.random, self._numbers = folder, random, count()
        self.branch = random.choice(BRANCHES)
        self.proposal = f"mirrorbot/{self.branch}"
        files = {path: "".join(f"{self.line('start')}\n" for _ in range(16)) for path in FILES}
        seed = Repo.create(folder / "seed.git", self.branch)
        seed.commit("Start", files | {".gitattributes": ATTRIBUTES}, branch=self.branch)
        self.upstream = host.create("upstream/project", seed)
        self.fork = host.fork(self.upstream, "acme/project")
        self.theirs, self.ours = self._clone("theirs", seed), self._clone("ours", seed)
        self.added, self.removed, self.patches = set(), set(), []
        """The lines that the fork's people added and removed, and the commits that did so."""

    def line(self, who):
        return f"line {who} {str(next(self._numbers)).translate(_LETTERS)}"

    def tip(self):
        return self.fork.tip(self.branch)

    def upstream_edits(self):
        self._edit(self.theirs, "theirs")
        self._upstream_publishes("commit", "-qam", self.line("Change"))

    def upstream_renames(self):
        if paths := self.theirs.git("ls-files", "a*.txt", "src").split():
            path = self.random.choice(paths)
            self.theirs.git("mv", path, path.replace(".txt", "x.txt"))
            self._upstream_publishes("commit", "-qm", "Move a file")

    def upstream_quietly_reverts(self):
        recent = self.theirs.git("rev-list", "-4", "--min-parents=1", "HEAD").split()
        if recent and succeeds(self.theirs, "revert", "-n", self.random.choice(recent)):
            self._upstream_publishes("commit", "-qm", "Tidy up")

    def upstream_takes_a_patch(self):
        if self.patches:
            patch = self.random.choice(self.patches[-3:])
            self.theirs.git("fetch", "-q", str(self.ours), patch)
            self._upstream_publishes("cherry-pick", *self.random.choice([[], ["-x"]]), patch)

    def upstream_tags_like_the_branch(self):
        self.upstream.repo.git("tag", "-f", self.branch, self.upstream.tip(self.branch))

    def fork_edits(self, branch=None):
        self._check_out(self.fork.tip(branch or self.branch))
        self._edit(self.ours, "ours")
        self._fork_publishes("commit", "-qam", self.line("Patch"), branch=branch)

    def fork_amends(self):
        if self.patches and self.tip() == self.patches[-1]:
            self._check_out(self.tip())
            self._edit(self.ours, "ours")
            self._fork_publishes("commit", "-qa", "--amend", "--no-edit")

    def fork_picks_from_upstream(self):
        self._check_out(self.tip())
        self.ours.git("fetch", "-q", str(self.theirs), "HEAD")
        if newest := self.ours.git("rev-list", "-1", "--min-parents=1", "FETCH_HEAD", "^HEAD"):
            self._fork_publishes("cherry-pick", "-x", newest, is_ours=False)

    def person_lands(self):
        """Merge the proposal with plain git, by fast-forward, merge commit or squash."""
        self._check_out(self.tip())
        head, way = (
            self.fork.tip(self.proposal),
            self.random.choice(["--ff", "--no-ff", "--squash"]),
        )
        self.ours.git("fetch", "-q", str(self.fork.repo), head)
        merged = succeeds(self.ours, "merge", "--no-edit", way, head)
        if merged and (way != "--squash" or succeeds(self.ours, "commit", "--no-edit")):
            self.fork.push(self.ours, "HEAD", self.branch)
        return way

    def person_resolves(self, clone, commands):
        """Keep the lines of both sides in each file that git left unmerged."""
        unmerged = ("diff", "--name-only", "--diff-filter=U")
        for stop in count():
            if not (paths := clone.git(*unmerged).splitlines()) and stop:
                break
            for path in paths:
                blobs = clone.git("ls-files", "--unmerged", "--", path).splitlines()
                sides = [clone.git("show", b.split()[1]) for b in blobs if b.split()[2] != "1"]
                lines = dict.fromkeys("\n".join(sides).splitlines())
                (clone.path / path).write_text("".join(f"{line}\n" for line in lines))
            for command in commands[:-1]:
                words = ["env", "GIT_EDITOR=true", *command]
                subprocess.run(words, cwd=clone.path, capture_output=True)
        clone.git("remote", "set-url", "origin", str(self.fork.repo))
        clone.git(*commands[-1][1:])

    def plain_merge(self, ours, theirs):
        """The tree that `git merge` makes in a checkout, or None if it stops."""
        self._check_out(ours)
        self.ours.git("fetch", "-q", str(self.theirs), theirs)
        if succeeds(self.ours, "merge", "--no-ff", "--no-edit", theirs):
            return self.ours.git("rev-parse", "HEAD^{tree}")
        return None

    def _clone(self, name, seed):
        run_git(self.folder, "clone", "-q", "--template=", str(seed), name)
        clone = Repo(self.folder / name)
        clone.git("config", "uploadpack.allowAnySHA1InWant", "true")
        return clone

    def _check_out(self, commit):
        self.ours.git("fetch", "-q", "--no-tags", str(self.fork.repo), commit)
        self.ours.git("checkout", "-q", "--detach", commit)

    def _edit(self, clone, who):
        """Add, replace or remove a line, in one or two places."""
        paths = clone.git("ls-files", ":!.*").split()
        for path in self.random.choices(paths, k=self.random.randint(1, 2)):
            lines = (clone.path / path).read_text().splitlines()
            at = 0 if path == "NEWS" else self.random.randrange(len(lines))
            old, new = self.random.choice([(0, 1), (0, 1), (0, 1), (1, 1), (1, 0)])
            lines[at : at + old] = [self.line(who)] * new
            (clone.path / path).write_text("".join(f"{line}\n" for line in lines))

    def _upstream_publishes(self, *words):
        if succeeds(self.theirs, *words):
            self.upstream.push(self.theirs, "HEAD", self.branch)

    def _fork_publishes(self, *words, is_ours=True, branch=None):
        before = lines_at(self.ours, "HEAD")
        if succeeds(self.ours, *words):
            after = lines_at(self.ours, "HEAD")
            self.added |= set() if branch else after - before
            self.removed |= before - after
            commit = self.fork.push(self.ours, "HEAD", branch or self.branch)
            self.patches += [commit] if is_ours else []
