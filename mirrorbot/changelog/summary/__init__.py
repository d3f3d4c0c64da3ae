"""What a reader sees first: the highlights, the order within each area, and a few sentences."""

from mirrorbot.changelog.summary.sentences import summarise

__all__ = ["summarise"]
