"""Where state and caches live."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    state: Path
    caches: Path

    @classmethod
    def at(cls, folder: Path) -> "Home":
        return cls(state=folder, caches=folder / "caches")

    @classmethod
    def from_environment(cls) -> "Home":
        if folder := os.environ.get("MIRRORBOT_HOME"):
            return cls.at(Path(folder).expanduser().absolute())
        import platformdirs

        return cls(
            state=platformdirs.user_state_path("mirrorbot"),
            caches=platformdirs.user_cache_path("mirrorbot"),
        )
