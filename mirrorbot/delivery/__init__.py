"""Digests, the outbox and their destinations, and the jobs that tie them to sync."""
