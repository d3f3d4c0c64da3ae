"""From a config file's `changelog` section to the engine's options."""

from typing import TYPE_CHECKING

from mirrorbot.changelog.model import AreaOverride, ChangelogOptions

if TYPE_CHECKING:
    from mirrorbot.settings.model import ChangelogSettings


def options_from(settings: "ChangelogSettings") -> ChangelogOptions:
    return ChangelogOptions(
        origin_labels=settings.origin_labels,
        areas={name: AreaOverride(rule.paths, rule.tags) for name, rule in settings.areas.items()},
        mute=settings.mute,
        watch_paths=settings.watch_paths,
        watch_words=settings.watch_words,
        paths=settings.paths,
    )
