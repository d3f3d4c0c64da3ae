"""Runs the checks for names and for files, and names the commit behind each alarm."""

from collections.abc import Iterator
from functools import cache

from mirrorbot.git.repository import Repository, displayable
from mirrorbot.results import NameAtRisk
from mirrorbot.risks.comparison import Comparison
from mirrorbot.risks.files import removed_files
from mirrorbot.risks.modules import last_words
from mirrorbot.risks.names import removed_names
from mirrorbot.risks.objects import Objects
from mirrorbot.risks.removal import Removals


def search(
    repository: Repository, *, base: str, fork: str, upstream: str, merged: str
) -> Iterator[NameAtRisk]:
    sync = Comparison(Objects(repository), base, fork, upstream, merged)
    if not sync.fork_changes:
        return
    removals = Removals(sync)
    of_file, of_name = cache(removals.of_file), cache(removals.of_name)
    files = removed_files(sync)
    # An import of a deleted module is told once, as a file.
    told = {(word, file.path, file.line) for file in files for word in last_words(file.name)}
    names = [name for name in removed_names(sync) if (name.name, name.path, name.line) not in told]
    for alarm in (*names, *files):
        home = alarm.removed_from
        removal = of_name(alarm.name, home) if home else of_file(alarm.name)
        yield NameAtRisk(
            displayable(alarm.name),
            displayable(alarm.path),
            alarm.line,
            removal.commit,
            new_name=removal.new_name and displayable(removal.new_name),
            removed_from=home and displayable(home),
            moved_to=removal.moved_to and displayable(removal.moved_to),
        )
