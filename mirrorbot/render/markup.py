"""How text, code and links are written for each kind of template."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from mirrorbot.render import escaping
from mirrorbot.render.escaping import Escaped

LONGEST_URL = 500


@dataclass(frozen=True)
class Markup:
    escape_text: Callable[[str], str]
    format_code: Callable[[str], str]
    link_form: str
    ampersand: str = "&"
    """How it is written in a link's address."""

    def escape(self, value: object) -> Escaped:
        if isinstance(value, Escaped):
            return value
        return Escaped(self.escape_text("" if value is None else str(value)))

    def code(self, value: object) -> Escaped:
        return Escaped(self.format_code(str(value)))

    def link(self, label: object, url: str | None) -> Escaped:
        """Just the label, unless there is a web address to go to."""
        if not url or not url.startswith(("https://", "http://")) or len(url) > LONGEST_URL:
            return self.escape(label)
        address = quote(url, safe=":/%?=#+@&", errors="replace").replace("&", self.ampersand)
        return Escaped(self.link_form.format(label=self.escape(label), url=address))


def _html_code(text: str) -> str:
    return f"<code>{escaping.html_text(text)}</code>"


def _slack_code(text: str) -> str:
    return escaping.slack(text if "`" in text else f"`{text}`")


MARKUPS = {
    "md": Markup(escaping.markdown, escaping.markdown_code, "[{label}]({url})"),
    "html": Markup(escaping.html_text, _html_code, '<a href="{url}">{label}</a>', "&amp;"),
    "slack": Markup(escaping.slack, _slack_code, "<{url}|{label}>", "&amp;"),
    "txt": Markup(escaping.inert, escaping.inert, "{label}"),
}
"""By the suffix in a template's name."""
