"""Proposes one of upstream's changes to the fork, apart from any sync."""
