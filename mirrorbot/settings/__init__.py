"""mirrorbot.yml and pull.yml, read into the same frozen settings."""
