"""The formats that the bot leaves in a fork, which later releases must go on reading."""
