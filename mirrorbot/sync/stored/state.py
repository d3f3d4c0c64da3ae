"""What a run tells the next about a branch's proposal, kept in the fork as a commit's message.

This is a stored format, described in docs/architecture.md. Losing it loses no work: the next run
builds the proposal again.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

from mirrorbot.decoding import from_json
from mirrorbot.git.repository import Repository
from mirrorbot.results import BadCommit, CommitTitle, Conflict, PatchAccount

_TITLE = "The state of mirrorbot's proposal\n\n"


@dataclass(frozen=True)
class SavedProposal:
    """A proposal that the bot built, with what it was built from."""

    head: str
    upstream: str
    onto: str
    settings: str
    """A digest of the settings that shaped it."""
    style: Literal["merge", "squash", "rebase", "fast-forward", "reset"] = "merge"
    landed: str | None = None
    """None if it conflicts."""
    stops: Mapping[str, Conflict] = field(default_factory=dict)
    dropped: tuple[CommitTitle, ...] = ()
    patches: tuple[PatchAccount, ...] = ()


@dataclass(frozen=True)
class Bisection:
    """How far the search for the first bad commit has got. All commits are upstream's."""

    target: str
    """The commit whose failure began the search."""
    failed: tuple[str, ...]
    checks: tuple[str, ...] = ()
    """The forge's checks that failed; none if `verify` did."""
    passed: str | None = None
    skipped: tuple[str, ...] = ()
    """Commits that conflict, or that hold a failure which upstream has since rolled back."""
    failed_onto: str | None = None
    """The fork's tip at the latest failure. A later one may have mended it."""
    confirming: str | None = None
    """The commit that is being tried a second time."""
    finished: bool = False
    first_bad: BadCommit | None = None
    """None after a finished search if skipped commits leave it open."""
    own_commits: int = 0
    """How many commits of its own the fork had when the search finished."""
    suspects: int = 0
    output: str = ""


@dataclass(frozen=True)
class State:
    proposal: SavedProposal | None = None
    had_checks: bool = False
    """Checks ran on a proposal that has been replaced, so they are expected on this one."""
    failing: tuple[str, ...] = ()
    """The checks that failed on a proposal which has since been replaced."""
    failing_since: int = 0
    outdated: int = 0
    """How many times in a row the branch has moved under a proposal that was being checked."""
    verified_onto: str | None = None
    """The branch's tip when `verify` was last asked for."""
    search: Bisection | None = None


def read_state(cache: Repository, commit: str | None) -> State:
    if not commit:
        return State()
    try:
        return from_json(State, json.loads(cache.commit(commit).message.removeprefix(_TITLE)))
    except ValueError:
        return State()


def write_state(cache: Repository, state: State) -> str | None:
    """Return the commit that holds the state, or None if there is nothing to keep."""
    if state == State():
        return None
    return cache.write_commit(cache.empty_tree(), [], f"{_TITLE}{json.dumps(asdict(state))}\n")
