"""Syncs a mirror. Start at `run`, whose `steps` each go `observe`, then `plan`, then `apply`."""
