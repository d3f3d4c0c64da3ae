"""What a run does for a mirror: sync a branch, create a missing one, copy tags."""
