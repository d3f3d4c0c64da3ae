"""Everything that the planner may know about one branch."""

from dataclasses import dataclass, field

from mirrorbot.sync.build.builder import Build
from mirrorbot.sync.build.candidates import Candidate
from mirrorbot.sync.build.upload import Upload
from mirrorbot.sync.describe.description import Description
from mirrorbot.sync.observe.observation import Observation
from mirrorbot.sync.stored.state import State


@dataclass(frozen=True)
class Sync:
    seen: Observation
    build: Build
    state: State = field(default_factory=State)
    """What the next run is to know, if the proposal does not land."""
    description: Description = field(default_factory=Description)
    upload: Upload = field(default_factory=Upload)

    @property
    def candidate(self) -> Candidate:
        assert self.build.candidate
        return self.build.candidate
