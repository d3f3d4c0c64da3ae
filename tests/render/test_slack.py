import pytest

from mirrorbot.render.slack import pack_messages
from tests.support.reading import slack_texts


def test_details_start_a_message_of_their_own():
    messages = pack_messages("A & B", "one\n\ntwo\nthree\n", "area")

    assert [slack_texts([message]) for message in messages] == [
        ["A &amp; B", "one", "two\nthree"],
        ["area"],
    ]


@pytest.mark.parametrize("unit", ["x", "😀", "語", '"', "&amp;", "<https://example.invalid|label>"])
def test_a_long_line_is_cut_between_entities_and_links_and_loses_nothing(unit):
    sections = slack_texts(pack_messages("Title", unit * 7000))[1:]

    assert sum(section.count(unit) for section in sections) == 7000


def test_many_short_sections_spill_into_more_messages():
    numbers = [str(n) for n in range(120)]

    assert slack_texts(pack_messages("Title", "\n\n".join(numbers)))[1:] == numbers


@pytest.mark.parametrize(("title", "header"), [(" ", "Changelog"), ("&" * 99, "&amp;" * 29 + "…")])
def test_any_title_makes_a_valid_header(title, header):
    assert slack_texts(pack_messages(title, "")) == [header]
