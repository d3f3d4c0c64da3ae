"""Reads upstream's own release notes and changelog fragments, and gives each note to its change."""
