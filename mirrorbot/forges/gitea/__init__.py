"""Gitea and Forgejo, on requests."""
