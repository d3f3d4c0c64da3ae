"""Carries out a plan. These are the only writes to a fork and its forge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

from mirrorbot.errors import MirrorbotError, NeedsPerson
from mirrorbot.forges.protocol import Forge, LandingStyle, PullRequest
from mirrorbot.git import lfs
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.folders import is_folder
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.sync.connection import Connection
from mirrorbot.sync.observe.snapshot import Snapshot
from mirrorbot.sync.plan.actions import (
    Action,
    AdvanceBranch,
    ClosePullRequest,
    CopyLargeFiles,
    Decorate,
    EditPullRequest,
    LandPullRequest,
    OpenPullRequest,
    Push,
)
from mirrorbot.sync.plan.landing import landing_markers
from mirrorbot.sync.stored.markers import BACKUP_PREFIX, proposal_branch
from mirrorbot.sync.stored.provenance import trailer


@dataclass
class Writer(ABC):
    """Takes a plan's actions in order, and notes each."""

    connection: Connection
    snapshot: Snapshot | None = None
    """Kept up with what has been written. Tags and new branches need none."""
    done: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    new_tip: str | None = None

    def apply(self, actions: tuple[Action, ...]) -> None:
        for action in actions:
            self._perform(action)
            self.done.append(action.says)

    @abstractmethod
    def _perform(self, action: Action) -> None: ...


class DryRun(Writer):
    def _perform(self, action: Action) -> None:
        """Noting it is all."""


class LiveWriter(Writer):
    def _perform(self, action: Action) -> None:
        connection = self.connection
        match action:
            case CopyLargeFiles(pointers=pointers):
                lfs.copy_objects(connection.upstream.link, connection.fork.link, pointers)
            case AdvanceBranch(branch=branch, commit=commit):
                self._forge.advance_branch(branch, commit)
            case Push(updates=updates):
                self._push(updates)
            case OpenPullRequest():
                self._open(action)
            case EditPullRequest(title=title, body=body):
                self._forge.edit_pull_request(self._pull_request.number, title, body)
                self._remember(replace(self._pull_request, title=title, body=body))
            case Decorate():
                self.warnings += self._forge.decorate(
                    self._pull_request.number,
                    labels=action.labels,
                    remove_labels=action.remove_labels,
                    assignees=action.assignees,
                    reviewers=action.reviewers,
                    lock=action.lock,
                )
            case ClosePullRequest():
                self._close()
            case LandPullRequest(style=style):
                self._land(style)

    @property
    def _current(self) -> Snapshot:
        assert self.snapshot
        return self.snapshot

    @property
    def _forge(self) -> Forge:
        assert self.connection.fork.endpoint.forge
        return self.connection.fork.endpoint.forge

    @property
    def _pull_request(self) -> PullRequest:
        assert self._current.fork_branch.open_pull_request
        return self._current.fork_branch.open_pull_request

    def _remember(self, pull_request: PullRequest) -> None:
        fork_branch = replace(self._current.fork_branch, pull_requests=(pull_request,))
        self.snapshot = replace(self._current, fork_branch=fork_branch)

    def _push(self, updates: tuple[RefUpdate, ...]) -> None:
        early = self._early_backups(updates)
        self.connection.note_fork_changed()
        for push in filter(None, (early, [update for update in updates if update not in early])):
            self.connection.fork.link.push(push)
        if self.snapshot:
            fork_branch, pushed = self.snapshot.fork_branch, {u.name: u.new for u in updates}
            head = pushed.get(
                f"refs/heads/{proposal_branch(fork_branch.name)}", fork_branch.proposal_tip
            )
            fork_branch = replace(
                fork_branch, markers=fork_branch.markers.after(updates), proposal_tip=head
            )
            self.snapshot = replace(self.snapshot, fork_branch=fork_branch)
            self.new_tip = pushed.get(f"refs/heads/{fork_branch.name}", self.new_tip)

    def _early_backups(self, updates: tuple[RefUpdate, ...]) -> list[RefUpdate]:
        """A folder's git dies with us, and even an atomic push moves old refs before new ones.

        A commit that has a backup needs no early one, so refused pushes do not pile them up.
        """
        fork = self.connection.fork
        backups = [update for update in updates if update.name.startswith(BACKUP_PREFIX)]
        if not (backups and is_folder(fork.endpoint.remote.url)):
            return []
        saved = fork.listing.under(BACKUP_PREFIX).values()
        return [update for update in backups if update.new not in saved]

    def _require_branch_unmoved(self) -> None:
        """A forge takes no lease, and another run may have landed this very proposal."""
        fork_branch = self._current.fork_branch
        self.connection.note_fork_changed()
        if self.connection.fork.branches.get(fork_branch.name) != fork_branch.tip:
            raise RemoteMoved(f"{fork_branch.name} kept moving; the next run will pick that up.")

    def _open(self, action: OpenPullRequest) -> None:
        self._require_branch_unmoved()
        fork_branch = self._current.fork_branch
        head = proposal_branch(fork_branch.name)
        self._remember(
            self._forge.open_pull_request(
                head, fork_branch.name, action.title, action.body, draft=action.draft
            )
        )

    def _close(self) -> None:
        try:
            self._forge.close_pull_request(self._pull_request.number)
        except MirrorbotError as error:
            self.warnings.append(f"The pull request was left open: {error}")

    def _land(self, style: LandingStyle) -> None:
        snapshot = self._current
        assert snapshot.trial
        fork_branch, commit = snapshot.fork_branch, snapshot.trial.candidate.commit

        def land_as(style: LandingStyle) -> str:
            assert snapshot.trial
            title, message = snapshot.trial.title, trailer(snapshot.target)
            return self._forge.land(
                self._pull_request, commit, fork_branch.name, style, title, message
            )

        self._require_branch_unmoved()
        self.connection.note_fork_changed()
        try:
            # The rebased commits are on the branch already, and a forge's own rebase has limits.
            self.new_tip = land_as("fast-forward" if style == "rebase" else style)
        except NeedsPerson:
            if style != "rebase":
                raise
            self.new_tip = land_as("rebase")
        try:
            self._record_landing(self.new_tip, in_one_commit=style in ("merge", "squash"))
        except MirrorbotError as error:
            self.warnings.append(f"It landed, but a later run has to record that: {error}")

    def _record_landing(self, tip: str, *, in_one_commit: bool) -> None:
        snapshot = self._current
        self.connection.fork.fetch_branch(snapshot.fork_branch.name)
        # The forge lands on whatever the branch has become, which may be newer than we saw.
        before = (
            self.connection.cache.commit(tip).parents[0]
            if in_one_commit
            else snapshot.fork_branch.tip
        )
        self._push(landing_markers(snapshot, before, tip))
