"""Makes other people's text stay text, in each place that it is shown."""

import html
import re
import shlex
from collections.abc import Callable, Iterable
from functools import lru_cache


class Escaped(str):
    """Text that is ready for its destination, and is not escaped again."""

    def __html__(self) -> str:
        return str(self)


_BREAK = "\u200b"
_BREAK_ENTITY = "&#8203;"

# Joiners (U+200C, U+200D) stay: Persian words and emoji need them.
_INVISIBLE = re.compile(
    "[\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb]"
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

# The start of whatever a forge would turn into a mention, a reference or a link.
_LINK_START = re.compile(
    r"@(?=\S)|[#!](?=\d)|gh-(?=\d)|:(?=//)|www(?=\.)|/(?:issues|pulls?|discussions)/(?=\d)",
    re.IGNORECASE,
)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2})([^`]+)\1(?!`)")
_SPAN_OR_WORD = re.compile(r"(?:`++[^`]*+`*+|[^\s`<>|]++)++")
_MARKDOWN_SYNTAX = re.compile(
    r"(?P<harmless>(?<=[^\W_])_+(?=[^\W_])|\[\w[\w .:/+-]{1,60}\](?= )| -> )"
    r"|[\\`*_\[\]<>~|$]|&(?=[#\w])|^[-+=#]|#$"
)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_UNSAFE_IN_BACKTICKS = re.compile(r"[`<|\u200b]|--!?>|^ | $|^$")


def plain(text: str) -> str:
    """One line, with nothing that could move a cursor, hide text or reverse it."""
    if not text.isprintable():
        text = _UNPRINTABLE.sub("\ufffd", " ".join(_INVISIBLE.sub("", text).split()))
    return text


def inert(text: str) -> str:
    """Plain text that pings nobody, links to no issue and closes none."""
    return _LINK_START.sub(rf"\g<0>{_BREAK}", plain(text))


# Fitting a pull request renders the same entries a dozen times.
@lru_cache(maxsize=2048)
def markdown(text: str) -> str:
    """Inline Markdown that reads as `text` does. Only its `code spans` stay markup."""
    return _with_code_spans(plain(text), markdown_code)


def _with_code_spans(text: str, format_code: Callable[[str], str]) -> str:
    pieces = _CODE_SPAN.split(text.strip())
    parts = [_markdown_words(pieces[0])]
    for code, words in zip(pieces[2::3], pieces[3::3], strict=True):
        parts += [format_code(code), _markdown_words(words)]
    return _LIST_NUMBER.sub(r"\g<0>\\", "".join(parts))


def printed_markdown(text: str) -> str:
    """The same for a terminal, where an entity would show: links and mentions are set as code."""
    text = plain(text)
    if not _LINK_START.search(text):
        return markdown(text)
    return _with_code_spans(_SPAN_OR_WORD.sub(_link_as_code, text), printed_markdown_code)


def _link_as_code(found: re.Match[str]) -> str:
    word = found[0].lstrip("([“\"'").rstrip(")]”\"'.,;:!?")
    # Beside another backtick, a new one would pair up wrongly.
    if "`" in word or not _LINK_START.search(word):
        return found[0]
    return found[0].replace(word, f"`{word}`", 1)


def printed_markdown_code(text: str) -> str:
    return markdown_code(text) if _UNSAFE_IN_BACKTICKS.search(plain(text)) else f"`{plain(text)}`"


@lru_cache(maxsize=2048)
def markdown_code(text: str) -> str:
    # Backticks would leave `-->` in the source, where a search for comment markers finds it.
    if _UNSAFE_IN_BACKTICKS.search(inert(text)):
        return f"<code>{_markdown_words(text)}</code>"
    return f"`{plain(text)}`"


def _markdown_words(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(_escape_syntax, inert(text)).replace(_BREAK, _BREAK_ENTITY)


def _escape_syntax(match: re.Match[str]) -> str:
    return match["harmless"] or _ENTITIES.get(match[0]) or "\\" + match[0]


def markdown_tag_text(text: str) -> str:
    """Escape text that stands inside an HTML tag.

    For a place such as `<summary>`, where Markdown is not read but mentions still are.
    """
    return html.escape(inert(text), quote=False).replace(_BREAK, _BREAK_ENTITY)


def html_text(text: str) -> str:
    return html.escape(plain(text))


def html_prose(text: str) -> str:
    """HTML in which the `code spans` of `text` are set as code."""
    return _CODE_SPAN.sub(r"<code>\2</code>", html_text(text))


def slack(text: str) -> str:
    # Three backticks would open a block that runs over the lines below.
    text = re.sub(r"@(?=\w)|`(?=`)", rf"\g<0>{_BREAK}", plain(text))
    return html.escape(text, quote=False)


def shell_command(words: Iterable[str]) -> str:
    """One line that a shell reads back as exactly these words, and that holds no HTML."""
    command = shlex.join(words)
    # Each of these sits between single quotes, where a pair of quotes adds nothing.
    command = re.sub(r"<|-(?=-!?>)", r"\g<0>''", command)
    return "".join(char if char.isprintable() else _shell_bytes(char) for char in command)


def _shell_bytes(char: str) -> str:
    escapes = "".join(f"\\x{byte:02x}" for byte in char.encode(errors="surrogateescape"))
    return f"'$'{escapes}''"
