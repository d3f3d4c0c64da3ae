"""Remembers how people settled conflicts, by reading the fork's own history."""
