"""An upstream and a fork's people who act at random, and a ledger of what they did.

The ledger is all that the oracle goes by: it never reads the bot's markers.
"""

import subprocess
from dataclasses import dataclass, field
from itertools import count

from tests.support.facts import (
    CONFLICT,
    FILES,
    KEPT,
    MARKED,
    SLOTS,
    START,
    differing,
    edits_between,
    files_of,
    merged,
    read_facts,
)
from tests.support.repos import Repo
from tests.support.scene import PROPOSAL

UPSTREAM_AUTHOR = "Upstream Author <upstream@example.invalid>"


@dataclass
class Proposal:
    upstream: str
    edits: dict = field(default_factory=dict)
    """What people changed on its branch."""
    landed_as: str | None = None
    mergeable: bool = False
    """People were told, or made sure, that it is ready."""


class World:
    def __init__(self, host, folder, random):
        self.folder, self.random, self.keeps = folder, random, random.random() < 0.4
        seed = Repo.create(folder / "seed.git")
        root = seed.commit("Start", files_of(START), author=UPSTREAM_AUTHOR)
        self.upstream = host.create("upstream/project", seed)
        self.fork = host.fork(self.upstream, "acme/project")
        self.facts = {root: START}
        self.lines = {root: [root]}
        """Each commit that upstream's branch was ever at, with its first-parent line."""
        self.head, self.retracted = root, set()
        self.taken = frozenset([root])
        """The upstream commits that the fork has got, in whatever way."""
        self.proposal, self.closed_for = None, None
        self.own_commits = 0
        self.past = {root: (self.taken, 0)}
        self.landed_edits = {}
        self._numbers = count(1)

    def word(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def fork_facts(self, branch="main"):
        return read_facts(self.fork.repo, branch)

    def expected(self, ours, upstream, edits=None):
        """The fork's facts once it has `upstream`."""
        base = next(commit for commit in reversed(self.lines[upstream]) if commit in self.taken)
        kept = {KEPT: ours[KEPT]} if self.keeps else {}
        return merged(self.facts[base], ours, self.facts[upstream]) | kept | (edits or {})

    def note_landing(self, upstream, *, replacing=False):
        self.taken = frozenset(self.lines[upstream]) | (frozenset() if replacing else self.taken)
        tip = self.fork.tip()
        self.past[tip] = (self.taken, self.own_commits)
        if self.proposal and self.proposal.upstream == upstream and not self.proposal.landed_as:
            self.proposal.landed_as, self.proposal.mergeable = tip, False
            self.landed_edits[tip] = dict(self.proposal.edits)

    def note_undoing(self, tip):
        """People's edits in the undone landing are pending again where the proposal has them."""
        if self.proposal and self.proposal.landed_as == tip:
            self.proposal.landed_as = None
        elif self.proposal:
            self.proposal.mergeable = False
            if self.proposal.edits:
                held = self.landed_edits.get(tip, {}).items() & self.fork_facts(PROPOSAL).items()
                self.proposal.edits = dict(held) | self.proposal.edits

    @property
    def pending(self):
        """The proposal, while it has not landed."""
        return self.proposal if self.proposal and not self.proposal.landed_as else None

    def open_pull(self):
        return next((pull for pull in self.fork.pulls() if pull.state == "open"), None)

    def upstream_edits(self):
        key = self.random.choice([*SLOTS, KEPT, self.word("new"), self.word("new")])
        self._upstream_commits(f"Set {key}", {key: self.word("theirs")})

    def upstream_renames(self):
        key = f"path-{self.random.choice(FILES)}"
        self._upstream_commits("Move a file", {key: f"{self.word('moved')}.txt"})

    def upstream_merges(self):
        start, key, value = self.head, self.word("side"), self.word("theirs")
        files = files_of({key: value})
        side = self.upstream.commit("Work aside", files, parents=[start], author=UPSTREAM_AUTHOR)
        self.upstream_edits()
        slipped_in = {self.word("new"): value} if self.random.random() < 0.3 else {}
        self._upstream_commits("Merge the side", {key: value} | slipped_in, side)

    def upstream_rolls_back(self):
        line = self.lines[self.head]
        if len(line) > 1:
            at = self.random.randrange(max(1, len(line) - 3), len(line))
            before, after = self.facts[line[at - 1]], self.facts[line[at]]
            keys = [key for key in differing(before, after) if not key.startswith("patch")]
            if keys and all(self.facts[self.head].get(key) == after.get(key) for key in keys):
                message = f"Roll back\n\nThis reverts commit {line[at]}."
                self._upstream_commits(message, {key: before.get(key) for key in keys})

    def upstream_takes_a_patch(self):
        ours = self.fork_facts()
        if keys := sorted(
            k for k in ours if k.startswith("patch") and k not in self.facts[self.head]
        ):
            self._upstream_commits("Take a patch", {keys[0]: ours[keys[0]]})

    def upstream_rewrites(self):
        line = self.lines[self.head]
        at = max(0, len(line) - 1 - self.random.randint(1, 2))
        for lost in line[at + 1 :]:
            self.retracted |= differing(self.facts[line[at]], self.facts[lost])
        self.head = line[at]
        self.upstream.repo.git("update-ref", "refs/heads/main", self.head)
        if self.random.random() < 0.8:
            self.upstream_edits()

    def _upstream_commits(self, message, changes, *side):
        old = self.facts[self.head]
        new = {key: value for key, value in (old | changes).items() if value}
        commit = self.upstream.commit(
            message, edits_between(old, new), parents=[self.head, *side], author=UPSTREAM_AUTHOR
        )
        self.facts[commit], self.lines[commit] = new, [*self.lines[self.head], commit]
        self.head = commit

    def person_commits(self):
        key = self.random.choice([*SLOTS, KEPT, self.word("patch"), self.word("patch")])
        self._person_changes("main", {key: self.word("ours")})
        self.own_commits += 1
        self.past[self.fork.tip()] = (self.taken, self.own_commits)
        if self.pending and key in self.pending.edits:
            self.pending.edits[key] = CONFLICT

    def person_fixes_the_proposal(self):
        if self.proposal:
            if self.proposal.landed_as:
                self.proposal = Proposal(self.proposal.upstream)
            key = MARKED if self.random.random() < 0.2 else self.word("fix")
            self._person_changes(PROPOSAL, {key: self.word("ours")})

    def person_removes_markers(self):
        self._person_changes(PROPOSAL, {MARKED: None})

    def _person_changes(self, branch, changes):
        old = self.fork_facts(branch)
        new = {key: value for key, value in (old | changes).items() if value}
        self.fork.commit(self.word("Do our job "), edits_between(old, new), branch=branch)
        if branch == PROPOSAL:
            self.proposal.edits |= changes

    def person_lands(self):
        """Presses a button, or does the same with git. False if it cannot be done."""
        proposal, repo = self.pending, self.fork.repo
        if not (proposal and proposal.mergeable) or proposal.edits.get(MARKED):
            return False
        merge = ["git", "-C", str(repo), "merge-tree", "--write-tree", "main", PROPOSAL]
        trial = subprocess.run(merge, capture_output=True, text=True)
        if trial.returncode:
            return False
        expected = self.expected(self.fork_facts(), proposal.upstream, proposal.edits)
        style = self.random.choice(["merge", "squash"])
        if pull := self.open_pull():
            self.fork.merge_pull(pull.number, style)
        else:
            parents = ["-p", "main", *(["-p", PROPOSAL] if style == "merge" else [])]
            commit = repo.git(
                "commit-tree", trial.stdout.strip(), *parents, "-m", self.word("Land ")
            )
            repo.git("update-ref", "refs/heads/main", commit)
        assert_same(self.fork_facts(), expected, f"a person's {style} of the proposal")
        self.note_landing(proposal.upstream)
        if self.random.random() < 0.3 and (pull or not proposal.edits):
            self.person_deletes_the_proposal()
        return style

    def person_closes(self):
        if pull := self.open_pull():
            self.fork.close_pull(pull.number)
            self.closed_for = self.proposal.upstream

    def person_deletes_the_proposal(self):
        self.fork.repo.git("update-ref", "-d", f"refs/heads/{PROPOSAL}")
        self.proposal = None

    def person_resolves(self, clone, commands, upstream):
        """Settles what git marked, and nothing else. Returns the keys that were in conflict."""
        settled = {}
        while clone.git("ls-files", "--unmerged"):
            facts = read_facts(clone)
            keys = sorted(key for key, value in facts.items() if value == CONFLICT)
            theirs = self.facts[upstream]
            choice = {k: theirs[k] if k.startswith("path-") else self.word("both") for k in keys}
            for path in clone.path.iterdir():
                if not path.name.startswith("."):
                    path.unlink()
            for path, text in files_of(facts | choice).items():
                (clone.path / path).write_text(text)
            settled |= choice
            for command in commands[:-1]:
                subprocess.run(
                    ["env", "GIT_EDITOR=true", *command], cwd=clone.path, capture_output=True
                )
        clone.git("remote", "set-url", "origin", str(self.fork.repo))
        clone.git(*commands[-1][1:])
        earlier = self.pending.edits if self.pending and self.pending.upstream == upstream else {}
        self.proposal = Proposal(upstream, earlier | settled)
        return set(settled)


def assert_same(facts, expected, what, *, apart_from=()):
    wrong = differing(facts, expected) - set(apart_from)
    found = {key: (facts.get(key), expected.get(key)) for key in sorted(wrong)}
    assert not found, f"after {what}, (found, expected) is {found}"
