"""Second stage: makes the commits that a sync proposes. Nothing here leaves the cache."""
