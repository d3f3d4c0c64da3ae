"""Merges manifests and lock files by key: one dependency at a time, rather than by line."""
