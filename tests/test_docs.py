"""The manual's commands parse, its walk-through runs, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import click
import pytest

from mirrorbot.cli import cli
from tests.support.cli import invoke

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name
)


def commands_in(text):
    """The words after `mirrorbot`, for each command in a shell block."""
    for block in re.findall(r"```(?:sh|console|bash)\n(.*?)```", text, re.S):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.match(r"(?:\$ )?(?:\w+=\S+ )*mirrorbot (.*?)(?: [|>&].*)?$", line):
                yield shlex.split(found[1], comments=True)


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_commands_use_options_that_exist(page):
    for words in commands_in(page.read_text()):
        command = cli
        while isinstance(command, click.Group) and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
            assert command, page
        known = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(
        r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", page.read_text())
    ):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        assert file.exists(), target
        assert not anchor or anchor in anchors_in(file), target


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_contributing_names_files_that_exist():
    text = (ROOT / "CONTRIBUTING.md").read_text()
    paths = re.findall(r"\b(?:mirrorbot|tests)/[\w/.]*[\w/]", text)
    assert len(paths) > 5
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_walk_through_runs():
    commands = list(commands_in((ROOT / "docs/commands.md").read_text()))
    assert len(commands) > 5
    for words in commands:
        ran = invoke(*words)
        assert ran.exit_code == 0, (words, ran.output)


def test_the_readme_shows_what_the_demo_prints():
    shown = re.search(r"```text\n(.*?)```", PAGES[0].read_text(), re.S)[1]
    printed = " ".join(invoke("demo").stdout.split())
    for line in shown.splitlines():
        for part in line.split("…"):
            assert " ".join(part.split()) in printed
