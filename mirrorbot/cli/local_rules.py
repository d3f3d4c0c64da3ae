"""Finds the settings for a command that works in the user's own repository."""

from functools import partial
from pathlib import Path

from mirrorbot.cli.options import absolute_if_local, read_config
from mirrorbot.errors import UsageError
from mirrorbot.git.checkout import remotes_of
from mirrorbot.home import Home
from mirrorbot.settings.files import is_fork_config
from mirrorbot.sync.operations.preview import Configure, unconfigured
from mirrorbot.wording import listed


def configured_by(
    config_path: Path | None, folder: Path, fork: str | None, home: Home
) -> Configure:
    """Apply the settings of the config's mirror for `fork`, or for this clone's origin."""
    if config_path is None:
        return unconfigured
    from mirrorbot.sync.operations.local_resolver import configured

    if is_fork_config(config_path):
        raise UsageError(f"{config_path} is a fork's own file; name the operator's config.")
    config = read_config(config_path)
    mirrors = [mirror for mirror in config.mirrors if mirror.fork]
    if name := fork or (len(mirrors) > 1 and remotes_of(folder).get("origin")):
        bare = name.removesuffix(".git").replace(":", "/")
        mirrors = [
            mirror
            for mirror in mirrors
            if mirror.is_called(name)
            or mirror.fork == absolute_if_local(name)
            or bare.endswith(f"/{mirror.fork}")
        ]
    if not mirrors:
        raise UsageError(f"{config_path} has no mirror for {name or 'a fork'}.")
    if len({(mirror.resolutions == "off", mirror.resolvers) for mirror in mirrors}) > 1:
        names = listed([mirror.name for mirror in mirrors], 5)
        raise UsageError(f"{names} resolve conflicts differently; use a config with one of them.")
    return partial(configured, mirrors[0], config, home)
