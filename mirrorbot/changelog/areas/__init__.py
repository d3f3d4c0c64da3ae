"""Sorting changes into areas that are learned from the repository's own folders and tags."""

from mirrorbot.changelog.areas.activity import Activity
from mirrorbot.changelog.areas.grouping import SAMPLE_COMMITS, group_into_areas
from mirrorbot.changelog.areas.matching import in_areas, only_areas

__all__ = ["SAMPLE_COMMITS", "Activity", "group_into_areas", "in_areas", "only_areas"]
