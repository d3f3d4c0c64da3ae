"""Runs the operator's commands in a throw-away checkout, confined by bubblewrap."""
