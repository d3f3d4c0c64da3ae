"""Syncs a mirror. `run` goes through its branches, and `branch` shows the whole sync of one."""
