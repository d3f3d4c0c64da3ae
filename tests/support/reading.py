"""Reads rendered text as its destination would."""

import json
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from hypothesis import strategies as st
from markdown_it import MarkdownIt

_FRAGMENTS = [
    *"`*_[]()<>!#@&\\~|$-+=:./ \n\r\t'\"1a\x00\x1b\x85\u2028\u202e\u2066\u200b\ud800é😀",
    *("``", "```", "**", "<!--", "-->", "--!>", " -> ", "<details>", "</details>", "</summary>"),
    *("<script>", "</code>", "&amp;", "&#64;", "&commat;", "[x] ", "[XLA] ", "](", "![", "1. "),
    *("@user", "@org/team", "#12", "GH-12", "o/r#12", "fixes ", "www.example.invalid", "a_b"),
    *(
        "https://github.com/o/r/issues/12",
        "<!channel>",
        "<@U123>",
        "<https://x.invalid|y>",
        "@here",
    ),
]
hostile_text = st.lists(st.sampled_from(_FRAGMENTS), min_size=1, max_size=12).map("".join)

UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202a-\u202e\u2066-\u2069]")
_FORGE_LINKS = re.compile(r"@\w|#\d|GH-\d|://|www\.|/(?:issues|pull)/\d", re.IGNORECASE)
_MARKDOWN = MarkdownIt("commonmark").enable(["strikethrough", "table"])


@dataclass
class Page(HTMLParser):
    tags: list = field(default_factory=list)
    links: list = field(default_factory=list)
    text: str = ""
    prose: str = ""
    """The text outside code, where a forge looks for mentions and references."""
    in_code: bool = False

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self._note(tag)

    def handle_endtag(self, tag):
        self._note(f"/{tag}")

    def handle_comment(self, data):
        self._note("comment")

    def handle_data(self, data):
        self.text += data
        self.prose += "" if self.in_code else data

    def _note(self, tag):
        self.in_code = tag == "code"
        self.tags.append(tag)
        self.prose += "\n"

    @property
    def structure(self):
        return [tag for tag in self.tags if tag not in ("code", "/code")]

    @property
    def forge_links(self):
        return _FORGE_LINKS.findall(self.prose)


def read_html(source):
    page = Page()
    HTMLParser.__init__(page)
    page.feed(source)
    page.close()
    return page


def read_markdown(source):
    return read_html(_MARKDOWN.render(source))


def slack_texts(messages):
    """The text of every block, after checking each of Slack's limits."""
    texts = []
    for message in messages:
        assert 1 <= len(message["blocks"]) <= 50
        assert len(json.dumps(message["blocks"])) <= 12_000
        assert 1 <= len(message["text"]) <= 4000
        assert message["unfurl_links"] is message["unfurl_media"] is False
        for block in message["blocks"]:
            text = block["text"]["text"]
            limit = {"header": 150, "section": 3000}[block["type"]]
            assert text.strip()
            assert len(text.encode("utf-16-le")) // 2 <= limit
            assert block["type"] == "header" or block["text"]["verbatim"]
            texts.append(text)
    return texts
