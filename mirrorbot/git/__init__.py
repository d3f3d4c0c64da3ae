"""Real git without a work tree: the cache, history, merging and pushing."""
