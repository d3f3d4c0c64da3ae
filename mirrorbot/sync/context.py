"""What the mirrors of one pass have in common."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path

from mirrorbot.changelog.model import Changelog
from mirrorbot.commands.model import Agenda
from mirrorbot.forges.protocol import Access
from mirrorbot.git.cache import LOCK_PATIENCE
from mirrorbot.git.transfer import Listing, Progress
from mirrorbot.home import Home
from mirrorbot.settings.model import Config


@dataclass(frozen=True)
class Consent:
    """What a person has allowed or asked for in this one run."""

    redo: bool = False
    accept_rewrite: bool = False
    carry_from: str | None = None
    """The branch whose patches a new branch is to get."""


@dataclass
class SyncContext:
    """Make one for each pass: it lists each upstream once, so it goes stale."""

    config: Config
    access: Access
    home: Home
    progress: Progress | None = None
    consent: Consent = field(default_factory=Consent)
    clock: Callable[[], float] = field(default_factory=lambda: time.time)
    listings: dict[tuple[str, Path], Listing] = field(default_factory=dict)
    rehearsed: set[tuple[str, str | None]] = field(default_factory=set)
    """The URL and name of each branch that a dry run would have moved."""
    changelogs: OrderedDict[Hashable, Changelog] = field(default_factory=OrderedDict)
    commands: Agenda = field(default_factory=Agenda)
    lock_patience: float = LOCK_PATIENCE
    """How many seconds to wait for a cache that another run is using."""

    def forget_listing(self, url: str) -> None:
        """Forget a repository's refs, so that they are listed again.

        In chained rules, the fork that was just written is the next rule's upstream.
        """
        for key in list(self.listings):
            if key[0] == url:
                self.listings.pop(key, None)
