"""Finds who looks after some of a fork's paths."""

from collections.abc import Iterable

from mirrorbot.settings.model import Mirror, Owner


def owners_of(mirror: Mirror, paths: Iterable[str]) -> tuple[Owner, ...]:
    """Every entry of `owners` that matches one of the paths, with globs as in `.gitignore`."""
    from pathspec import GitIgnoreSpec

    wanted = list(paths)
    return tuple(
        owner
        for owner in mirror.owners
        if any(map(GitIgnoreSpec.from_lines(owner.paths).match_file, wanted))
    )
