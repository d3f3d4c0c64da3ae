"""What is done with a mirror besides syncing it."""
