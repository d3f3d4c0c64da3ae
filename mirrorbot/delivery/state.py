"""The `state_repository`: one ref that holds a single commit, which each push replaces."""

from dataclasses import dataclass

from mirrorbot.delivery.repositories import open_remote_files
from mirrorbot.git.transfer import RefUpdate
from mirrorbot.store import Store
from mirrorbot.sync.context import SyncContext

STATE_REF = "refs/mirrorbot/digests"
_FILE = "state.json"


def share_state(store: Store, context: SyncContext) -> Store:
    """Make the store use the config's state repository, if it names one. Contacts nothing."""
    name = context.config.state_repository
    store.shared.repository = _StateRef(name, context) if name else None
    return store


@dataclass(frozen=True)
class _StateRef:
    repository: str
    context: SyncContext

    def fetch(self) -> tuple[str, bytes]:
        with open_remote_files(self.repository, self.context) as files:
            commit = files.fetch_tip(files.transport.list_refs(), STATE_REF)
            return commit, files.transport.cache.read(commit, _FILE) if commit else b""

    def push(self, snapshot: bytes, lease: str) -> str:
        with open_remote_files(self.repository, self.context) as files:
            commit = files.commit_file("", _FILE, snapshot, "Keep the state of mirrorbot's digests")
            files.transport.push([RefUpdate(STATE_REF, commit, lease)])
            return commit
