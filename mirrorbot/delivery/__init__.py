"""Composes digests from the recorded runs, and sends them through the outbox."""
