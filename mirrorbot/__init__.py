"""Keeps forks in step with upstream and tells people what arrived."""
