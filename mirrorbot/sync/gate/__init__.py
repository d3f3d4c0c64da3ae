"""Third stage: the forge's checks, `verify` and people's say meet in one gate."""
