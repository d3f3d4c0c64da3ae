import subprocess

import pytest
from hypothesis import given, settings

from mirrorbot.render import escaping
from mirrorbot.render.markup import MARKUPS
from tests.support.reading import UNPRINTABLE, hostile_text, read_html, read_markdown


def visible(text):
    return "".join(text.replace("\u200b", "").replace("`", "").split())


@pytest.mark.parametrize(
    "text",
    [
        "Add snake_case_names (and more), 1.5x faster!",
        "[XLA:GPU] Turn a -> b & c",
        "Call `f(*args, **options)` from `__init__`",
        "Support C# and Python 3.11. Then rest",
    ],
)
def test_ordinary_text_is_left_readable(text):
    assert escaping.markdown(text) == text


@settings(max_examples=600)
@given(hostile_text)
def test_markdown_stays_text(text):
    source = escaping.markdown(text)
    page = read_markdown(f"- {source} ([end](https://example.invalid))\n")

    assert page.structure == ["ul", "li", "a", "/a", "/li", "/ul"]
    assert page.links == ["https://example.invalid"]
    assert visible(page.text) == visible(escaping.plain(text) + "(end)")
    assert not page.forge_links
    assert not UNPRINTABLE.search(source)
    assert not any(marker in source for marker in ("<!--", "-->", "--!>", "details>"))


@settings(max_examples=200)
@given(hostile_text)
def test_code_shows_exactly_its_text(text):
    page = read_markdown(f"a {escaping.markdown_code(text)} b")

    assert page.tags == ["p", "code", "/code", "/p"]
    assert page.text.replace("\u200b", "") == f"a {escaping.plain(text)} b\n"


@given(hostile_text)
def test_html_stays_text(text):
    page = read_html(f'<p title="{escaping.html_text(text)}">{escaping.html_prose(text)}</p>')

    assert page.structure == ["p", "/p"]
    assert visible(page.text) == visible(escaping.plain(text))


def test_a_title_cannot_become_a_task_or_a_link_definition():
    assert escaping.markdown("[x] done") == r"\[x\] done"
    assert escaping.markdown("[name]: elsewhere") == r"\[name\]: elsewhere"


def test_slack_commands_stay_text():
    assert escaping.slack("<!channel> <@U1> <https://x.invalid|y> @here & ```") == (
        "&lt;!channel&gt; &lt;@\u200bU1&gt; &lt;https://x.invalid|y&gt; @\u200bhere &amp; "
        "`\u200b`\u200b`"
    )


def test_plain_text_cannot_steer_a_terminal():
    assert escaping.plain("a\x1b[2Jb\r\nc\u202ed\udcff") == "a\ufffd[2Jb cd\ufffd"
    assert escaping.plain("می\u200cشود") == "می\u200cشود"


def test_a_hidden_character_cannot_smuggle_a_mention_past():
    assert escaping.inert("@\u202euser #\u200b1") == "@\u200buser #\u200b1"


def test_a_shell_reads_the_command_back_unchanged():
    words = ["a b", "it's", "$(true);`x`", "<!-- m -->", "</details>", "x\ny\u202e", "", "é"]
    command = escaping.shell_command(["printf", r"%s\0", *words])
    printed = subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout

    assert printed.decode().split("\0")[:-1] == words
    assert command.isprintable()
    assert not any(marker in command for marker in ("<!--", "-->", "</details>"))


@pytest.mark.parametrize("suffix", MARKUPS)
def test_only_web_addresses_become_links(suffix):
    assert MARKUPS[suffix].link("label", "javascript:alert(1)") == "label"


def test_an_address_cannot_end_its_link():
    link = MARKUPS["md"].link("label", 'https://example.invalid/a) <b>"|')

    assert read_markdown(link).links == ["https://example.invalid/a%29%20%3Cb%3E%22%7C"]
