"""Finds the App's forks and their rules, and runs only those that have something new."""
