"""The GitHub App's fleet, and the service that runs mirrors and digests on their schedules."""
