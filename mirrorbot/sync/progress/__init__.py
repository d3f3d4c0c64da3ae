"""Chooses what to propose next, so that a busy upstream or fork cannot keep a sync from landing."""
