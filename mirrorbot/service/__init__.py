"""The service that runs mirrors and digests on their schedules."""
