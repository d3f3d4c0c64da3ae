"""First stage: looks at both sides and tries the sync in the cache, which gives a snapshot."""
