"""What sync needs from a forge. A plain git remote has no forge at all.

Every method raises only MirrorbotError: RateLimited and TryLater end a run as `waiting`,
NeedsPerson as `held`, the rest as `failed`. None sleeps through a limit or repeats a write.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from mirrorbot.errors import NeedsPerson, TryLater
from mirrorbot.git.remote import Remote

LandingStyle = Literal["merge", "squash", "rebase", "fast-forward"]


@dataclass(frozen=True)
class RepositoryFacts:
    full_name: str
    default_branch: str
    private: bool
    archived: bool
    parent: str | None
    """The parent as `Access.locate` takes it."""
    network: str | None
    """Equal for repositories that share their objects on the forge."""


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    title: str
    body: str
    head_commit: str
    merge_commit: str | None = None
    """The commit that it became on the base branch; only when merged."""
    draft: bool = False
    labels: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Readiness:
    """What stands between one commit of a pull request and its base branch."""

    passed: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    """Checks that protection demands, started or not."""
    expects_checks: bool = False
    """The fork has CI, so having no checks yet is not green."""
    awaiting: tuple[str, ...] = ()
    """What will pass by itself, as phrases: "the merge queue"."""
    blockers: tuple[str, ...] = ()
    """What needs a person, as phrases: "an approving review"."""
    skipped: tuple[str, ...] = ()
    """Those of `passed` that were skipped or neutral, and so prove nothing."""
    reviewed: bool = False
    """Someone whose word counts has approved this very commit, or asked for changes to it."""
    outdated: bool = False
    """Protection demands that the commit contain the base branch's tip, and it does not."""
    has_merge_queue: bool = False
    base_tip: str | None = None
    """Where the base branch stood as this was read."""


class CannotSign(NeedsPerson):
    """The forge merges nothing under a rule that demands signatures, having no key of its own."""


class Outdated(TryLater):
    """The forge refused a landing because the proposal lacks the base branch's tip."""


class Forge(Protocol):
    """One repository on a forge."""

    def describe(self) -> RepositoryFacts: ...

    def pull_requests(self, head: str, base: str) -> list[PullRequest]:
        """List the open one, if any, then the few latest closed or merged ones, newest first."""

    def open_pull_request(
        self, head: str, base: str, title: str, body: str, *, draft: bool
    ) -> PullRequest:
        """Open one, or return the one that is already open."""

    def edit_pull_request(self, number: int, title: str, body: str) -> None: ...

    def close_pull_request(self, number: int) -> None:
        """Close it, unless the forge has already seen that it is merged."""

    def decorate(
        self,
        number: int,
        *,
        labels: Sequence[str] = (),
        remove_labels: Sequence[str] = (),
        assignees: Sequence[str] = (),
        reviewers: Sequence[str] = (),
        lock: bool = False,
    ) -> list[str]:
        """Add to what is there. Returns a warning for each name that the forge refused."""

    def readiness(
        self,
        pull_request: PullRequest,
        commit: str,
        base: str,
        *,
        has_workflows: bool,
        looks_for_ci: bool = True,
    ) -> Readiness:
        """Read checks, reviews and protection. Conflicts are left out: sync finds them with git.

        Without `looks_for_ci`, no request need be spent on `expects_checks`.
        """

    def outlook(self, head: str, base: str) -> Readiness | None:
        """Foretell what a new commit with workflows will wait for, before its pull request opens.

        None if they may never start, or if the forge has no requests to save.
        """

    def checks(self, commit: str, base: str) -> Readiness:
        """Read the checks of any commit, and which of them `base` requires."""

    def land(
        self,
        pull_request: PullRequest,
        commit: str,
        base: str,
        style: LandingStyle,
        title: str,
        message: str,
    ) -> str:
        """Land exactly `commit` and return the base branch's new tip.

        Raises Outdated if protection wants the base's tip in it, and NeedsPerson if any other rule
        or setting refuses this style. A token's right to bypass protection is never used.
        """

    def advance_branch(self, branch: str, commit: str) -> bool:
        """Create or fast-forward a branch with no upload. False if the forge cannot."""


@dataclass(frozen=True)
class Endpoint:
    """One side of a mirror."""

    name: str
    """As people write it, without any password."""
    owner: str
    """The short label for titles: `tensorflow` in `tensorflow:master`."""
    remote: Remote
    web_url: str | None = None
    forge: Forge | None = None


class Access(Protocol):
    """Turns a repository as written into the way to reach it, with its own credentials."""

    def for_fork(self, fork: str | None) -> "Access":
        """Return the access for both sides of this fork's mirrors, which may be narrower."""

    def locate(self, repository: str, token: str | None = None) -> Endpoint:
        """Work out how to reach a repository, with no request."""

    def cache_scope(self, fork: Endpoint | None, upstream: Endpoint) -> str:
        """Name who may share a cache: mirrors with the same upstream and the same scope."""
