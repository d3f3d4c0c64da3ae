"""Turns changelogs and proposals into text that is safe for its destination."""
