"""Applies a mirror's `resolutions` and `resolvers` in the user's own repository."""

from contextlib import nullcontext
from dataclasses import replace

from mirrorbot.commands.model import ConflictedFile, Request, Verdict
from mirrorbot.commands.running import run_command
from mirrorbot.commands.sandbox import Confinement
from mirrorbot.home import Home
from mirrorbot.merging.built_in import BuiltInRules
from mirrorbot.merging.finishing import finished
from mirrorbot.merging.merger import Resolver
from mirrorbot.merging.user_rules import UserRules
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.build.resolver import decided_by_user


def configured(mirror: Mirror, config: Config, home: Home, rules: BuiltInRules) -> Resolver | None:
    """Commands run at once, in the mirror's sandbox, and never in the user's checkout."""
    if mirror.resolutions == "off":
        return None
    cache = rules.cache

    def run(place: int, tree: str, files: tuple[ConflictedFile, ...]) -> Verdict:
        command, confinement = mirror.resolvers[place].run, Confinement.of(mirror, config, home)
        assert command
        request = Request(mirror.branch or "HEAD", tree, place, files)
        return run_command(command, request, confinement, home, nullcontext(cache)).verdict(cache)

    built_in = replace(rules, skipped=decided_by_user(mirror))
    users = UserRules(cache, mirror.resolvers, run)
    return finished(cache, lambda merged: users(built_in(merged)))
