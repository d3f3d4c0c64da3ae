"""Runs a mirror and records it; composes digests and sends them through the outbox."""
