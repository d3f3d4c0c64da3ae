"""What a run does to refs besides syncing a branch: create one, prune one, copy tags."""
