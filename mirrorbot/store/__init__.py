"""What mirrorbot remembers: runs, digest cursors and the outbox. Sync itself needs none of it."""

from contextlib import AbstractContextManager

from mirrorbot.home import Home
from mirrorbot.settings.model import Config
from mirrorbot.store.cursors import Cursors
from mirrorbot.store.database import Database, StoreError, database_url
from mirrorbot.store.digest_runs import DigestRuns
from mirrorbot.store.failed_writes import FailedWrites
from mirrorbot.store.mirrors import Mirrors
from mirrorbot.store.outbox import Outbox
from mirrorbot.store.sharing import SharedState
from mirrorbot.store.upkeep import Upkeep

__all__ = ["Store", "StoreError"]


class Store(AbstractContextManager["Store"]):
    """The database of runs, branches and digests.

    Safe to share between threads. Every method raises only StoreError.
    """

    def __init__(self, database: Database, home: Home) -> None:
        self.database = database
        self.mirrors = Mirrors(database)
        self.shared = SharedState(database)
        self.cursors = Cursors(database, self.shared)
        self.outbox = Outbox(database, self.shared, home.state / "leases")
        self.digest_runs = DigestRuns(database, self.shared)
        self.upkeep = Upkeep(database)

    @classmethod
    def open(cls, config: Config, home: Home, *, create: bool = True) -> "Store":
        """Open the configured database, or else the SQLite file.

        Without `create`, a missing SQLite file reads as empty and stays missing.
        """
        failures = FailedWrites(home.state / "failed-writes")
        return cls(Database(database_url(config, home), create=create, failures=failures), home)

    def close(self) -> None:
        self.database.close()

    def __exit__(self, *_: object) -> None:
        self.close()
