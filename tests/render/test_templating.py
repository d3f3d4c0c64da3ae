import os
from pathlib import Path

import pytest

from mirrorbot.errors import UsageError
from mirrorbot.render import sandbox
from mirrorbot.render.changelogs import render_changelog
from mirrorbot.render.templating import BUILT_IN, render_template
from tests.support.changelogs import sample_changelog


@pytest.fixture
def render_with(tmp_path):
    def render(source, name="changelog.md.j2"):
        (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        return render_changelog(sample_changelog(), title="<v2> @all", templates=tmp_path)

    return render


def test_a_checkout_reads_its_own_templates():
    assert Path(__file__).resolve().parents[2] / "templates" == BUILT_IN


def test_one_part_can_be_overridden_and_can_wrap_the_built_in_one(render_with):
    text = render_with('Ours:\n{% include "default/highlights.md.j2" %}', "highlights.md.j2")

    assert "## Highlights\n\nOurs:\n- **Touches files" in text


@pytest.mark.parametrize("value", ["title", "title|e", "title|e|e", "'' ~ title", "[title]|join"])
def test_values_are_escaped_once_without_asking(render_with, value):
    assert render_with("{{ " + value + " }}") == "&lt;v2&gt; `@all`"


def test_a_template_saved_on_windows_gives_the_same_text(render_with):
    assert render_with(b"\xef\xbb\xbf# A\r\n{% if title %}\r\nB\r\n{% endif %}\r\n") == "# A\nB\n"


def test_a_file_of_any_name_can_stand_in_for_a_template(tmp_path):
    (tmp_path / "mine.txt").write_text("{{ text }}")

    text = render_template("areas.slack.j2", {"text": "<!here>"}, override=tmp_path / "mine.txt")

    assert text == "&lt;!here&gt;"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("ok\n{% if %}", r"changelog.md.j2, line 2: Expected an expression"),
        ("ok\n\n{{ titel }}", r"changelog.md.j2, line 3: 'titel' is undefined"),
        ("{{ title|shout }}", "line 1: No filter named 'shout'"),
        ("{{ 1 // 0 }}", "line 1: .*by zero"),
        ("é".encode("utf-16"), "save it as UTF-8"),
        ('{% include "changelog.md.j2" %}', "calls itself"),
        ('{% include "../outside.txt" %}', "no template named"),
        ("{{ title.__class__.__mro__ }}", "unsafe"),
        ("{{ cycler.__init__.__globals__ }}", "unsafe"),
        ("{{ '{0.__class__}'.format(title) }}", "unsafe"),
        ("{{ changelog.areas.clear() }}", "unsafe"),
        ("{{ 'x' * 10 ** 10 }}", "too large"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{% for n in range(999) %}{{ 'x' * 999 }}{% endfor %}", "wrote more than"),
        (
            "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
            "ran for more than",
        ),
    ],
)
def test_a_broken_or_hostile_template_gets_a_clear_error(render_with, monkeypatch, source, message):
    monkeypatch.setattr(sandbox, "MOST_SECONDS", 0.5)
    monkeypatch.setattr(sandbox, "MOST_CHARACTERS", 50_000)

    with pytest.raises(UsageError, match=f"^Template .*{message}"):
        render_with(source)


def test_a_missing_folder_or_file_is_not_passed_over(tmp_path):
    with pytest.raises(UsageError, match=r"folder .*nowhere does not exist"):
        render_changelog(sample_changelog(), templates=tmp_path / "nowhere")
    with pytest.raises(UsageError, match=r"template .*nowhere does not exist"):
        render_template("areas.md.j2", {}, override=tmp_path / "nowhere")


@pytest.mark.parametrize("name", ["changelog.md", "changelog.md.jinja", "changelog.md.j2.txt"])
def test_a_misnamed_override_is_not_ignored(render_with, name):
    with pytest.raises(UsageError, match=r"Rename it to changelog\.md\.j2"):
        render_with("{{ title }}", name)


def test_a_running_process_notices_a_new_override(render_with, tmp_path):
    render_with("Ours\n", "areas.md.j2")
    (tmp_path / "changelog.md.j2").write_text("New")
    os.utime(tmp_path, (0, 0))

    assert render_changelog(sample_changelog(), templates=tmp_path) == "New"


def test_the_example_in_the_docs_renders(render_with):
    page = (BUILT_IN.parent / "docs" / "templates.md").read_text(encoding="utf-8")
    example = page.partition("```jinja\n")[2].partition("```")[0]

    assert "- Deprecate `Session.reset` (`a09b3eaea1`)\n" in render_with(example, "areas.md.j2")
