"""Observes a mirror, plans its sync and applies the plan."""
