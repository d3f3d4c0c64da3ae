"""Last stage: carries out actions. These are the only writes to a fork and its forge."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mirrorbot.errors import MirrorbotError, NeedsPerson, TryLater
from mirrorbot.forges.protocol import Forge, PullRequest
from mirrorbot.git import lfs
from mirrorbot.git.failures import RemoteMoved
from mirrorbot.git.folders import is_folder
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.sync.connection import Connection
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
from mirrorbot.sync.stored.markers import BACKUP_PREFIX
from mirrorbot.sync.stored.state import write_state


@dataclass
class Writer(ABC):
    """Takes actions in order, and keeps a log of what came of them."""

    connection: Connection
    done: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refs: dict[str, str | None] = field(default_factory=dict)
    """The new value of each ref that it has moved."""
    pull_request: PullRequest | None = None
    """The one that it last opened or edited."""

    def apply(self, actions: Iterable[Action]) -> None:
        for action in actions:
            self._perform(action)
            self.done.append(action.says)

    @abstractmethod
    def _perform(self, action: Action) -> None: ...


class DryRun(Writer):
    def _perform(self, action: Action) -> None:
        """Write nothing, and let later actions refer to a pull request that would be opened."""
        if isinstance(action, OpenPullRequest):
            self.pull_request = PullRequest(0, "", "open", action.title, action.body, "")
        elif isinstance(action, EditPullRequest):
            self.pull_request = replace(action.pull_request, title=action.title, body=action.body)


class LiveWriter(Writer):
    def _perform(self, action: Action) -> None:
        match action:
            case CopyLargeFiles():
                self._copy_large_files(action)
            case AdvanceBranch(branch=branch, commit=commit):
                self._forge.advance_branch(branch, commit)
            case Push():
                self._push(action)
            case OpenPullRequest():
                self._open(action)
            case EditPullRequest(pull_request=pull_request, title=title, body=body):
                self._forge.edit_pull_request(pull_request.number, title, body)
                self.pull_request = replace(pull_request, title=title, body=body)
            case Decorate():
                self.warnings += self._forge.decorate(
                    action.pull_request.number,
                    labels=action.labels,
                    remove_labels=action.remove_labels,
                    assignees=action.assignees,
                    reviewers=action.reviewers,
                    lock=action.lock,
                )
            case ClosePullRequest(pull_request=pull_request):
                self._close(pull_request)
            case LandPullRequest():
                self._land(action)

    @property
    def _forge(self) -> Forge:
        assert self.connection.fork.endpoint.forge
        return self.connection.fork.endpoint.forge

    def _copy_large_files(self, action: CopyLargeFiles) -> None:
        upstream, fork = self.connection.upstream, self.connection.fork
        try:
            lfs.copy_objects(upstream.transport, fork.transport, action.pointers)
        except lfs.MissingLargeFiles as error:
            if not action.needed_by:
                raise
            if needed := lfs.held_by(self.connection.cache, action.needed_by, error.pointers):
                raise lfs.MissingLargeFiles(needed) from None
            self.warnings.append(f"{error.news}, so the fork lacks them too, in older commits.")

    def _push(self, action: Push) -> None:
        updates = action.updates
        if state := action.state:
            commit = write_state(self.connection.cache, state.state)
            if (commit or "") != state.lease:
                updates += (RefUpdate(state.name, commit, state.lease),)
        early = self._early_backups(updates)
        for push in filter(None, (early, [update for update in updates if update not in early])):
            self.connection.push(push)
        self.refs.update((update.name, update.new) for update in updates)

    def _early_backups(self, updates: tuple[RefUpdate, ...]) -> list[RefUpdate]:
        """Pick the backups to push first: in a local folder, a kill can stop git between two refs.

        A commit that has a backup needs no early one, so refused pushes do not pile them up.
        """
        fork = self.connection.fork
        backups = [update for update in updates if update.name.startswith(BACKUP_PREFIX)]
        if not (backups and is_folder(fork.endpoint.remote.url)):
            return []
        saved = fork.listing.under(BACKUP_PREFIX).values()
        return [update for update in backups if update.new not in saved]

    def _require_tip(self, branch: str, tip: str | None) -> None:
        """Look at the branch again, since a forge takes no lease."""
        if tip:
            self.connection.note_fork_changed()
            if self.connection.fork.branches.get(branch) != tip:
                raise RemoteMoved(f"{branch} kept moving; the next run will pick that up.")

    def _open(self, action: OpenPullRequest) -> None:
        if not action.tip_is_fresh:
            self._require_tip(action.base, action.tip)
        try:
            self.pull_request = self._forge.open_pull_request(
                action.head, action.base, action.title, action.body, draft=action.draft
            )
        except MirrorbotError as error:
            if not isinstance(error, TryLater):
                # Another run may have landed the proposal meanwhile, which leaves nothing to pull.
                self._require_tip(action.base, action.tip)
            raise

    def _close(self, pull_request: PullRequest) -> None:
        try:
            self._forge.close_pull_request(pull_request.number)
        except MirrorbotError as error:
            self.warnings.append(f"The pull request was left open: {error}")

    def _land(self, action: LandPullRequest) -> None:
        self._require_tip(action.base, action.unchecked_tip)
        self.connection.note_fork_changed()
        for style in action.styles:
            try:
                self.refs[f"refs/heads/{action.base}"] = self._forge.land(
                    action.pull_request,
                    action.commit,
                    action.base,
                    style,
                    action.title,
                    action.message,
                )
                return
            except NeedsPerson:
                if style == action.styles[-1]:
                    raise
