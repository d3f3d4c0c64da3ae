"""Finds templates, the user's before the built-in ones, and renders them in the sandbox."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from traceback import extract_tb

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    Template,
    TemplateNotFound,
    TemplateSyntaxError,
)

from mirrorbot.errors import UsageError
from mirrorbot.render.escaping import plain, printed_markdown, printed_markdown_code
from mirrorbot.render.filters import filters_for
from mirrorbot.render.markup import MARKUPS, Markup
from mirrorbot.render.sandbox import TemplateSandbox, render_within_limits

_PACKAGE = Path(__file__).resolve().parent.parent
# An editable install leaves its stale copy in site-packages, not beside this source.
BUILT_IN = next(
    folder for folder in (_PACKAGE / "_templates", _PACKAGE.parent / "templates") if folder.is_dir()
)
_PRINTED_MARKDOWN = replace(
    MARKUPS["md"], escape_text=printed_markdown, format_code=printed_markdown_code
)


def render_template(
    name: str,
    context: Mapping[str, object],
    *,
    templates: Path | None = None,
    override: Path | None = None,
    printed: bool = False,
) -> str:
    """Render `name`, or the file `override` in its place. Values are escaped by name's suffix.

    `printed` is for text that goes to a terminal or a pipe.
    """
    template = load_template(name, templates=templates, override=override, printed=printed)
    with _explained(override or name):
        return render_within_limits(template, context)


def load_template(
    name: str, *, templates: Path | None = None, override: Path | None = None, printed: bool = False
) -> Template:
    if templates and not templates.is_dir():
        raise UsageError(f"The templates folder {templates} does not exist, or is not a folder.")
    if override and not override.is_file():
        raise UsageError(f"The template {override} does not exist, or is not a file.")
    suffix = name.removesuffix(".j2").rpartition(".")[2]
    folder = templates and templates.absolute()
    markup = _PRINTED_MARKDOWN if printed and suffix == "md" else MARKUPS[suffix]
    environment = _environment(markup, folder, folder and folder.stat().st_mtime_ns)
    with _explained(override or name):
        if override:
            return _folder(override.parent).load(environment, override.name, environment.globals)
        return environment.get_template(name)


def _folder(folder: Path) -> BaseLoader:
    return FileSystemLoader(folder, encoding="utf-8-sig")


@lru_cache(maxsize=32)
def _environment(markup: Markup, templates: Path | None, _modified: int | None) -> TemplateSandbox:
    """Keyed by the folder's time too, so that a running service notices a new override."""
    if templates:
        _refuse_misnamed(templates)
    loaders = [_folder(BUILT_IN), PrefixLoader({"default": _folder(BUILT_IN)})]
    environment = TemplateSandbox(
        loader=ChoiceLoader([_folder(templates), *loaders] if templates else loaders),
        finalize=markup.escape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters_for(markup))
    return environment


def _refuse_misnamed(folder: Path) -> None:
    """An override under nearly the right name would otherwise be ignored without a word."""
    for name in sorted(path.name for path in BUILT_IN.glob("*.j2")):
        for ending in ("", ".jinja", ".jinja2", ".j2.txt"):
            path = folder / (name.removesuffix(".j2") + ending)
            if path.is_file() and not (folder / name).exists() and b"{{" in path.read_bytes():
                raise UsageError(f"The template {path} is not used. Rename it to {name}.")


@contextmanager
def _explained(name: str | Path) -> Iterator[None]:
    """A template can raise anything at all, so say where it did and leave out the traceback."""
    try:
        yield
    except Exception as error:
        raise UsageError(plain(f"Template {_place(error, name)}: {_cause(error)}")) from error


def _place(error: Exception, name: str | Path) -> str:
    if isinstance(error, TemplateSyntaxError):
        return f"{error.filename or name}, line {error.lineno}"
    for frame in reversed(extract_tb(error.__traceback__)):
        if frame.name == "top-level template code" or frame.name.startswith(("template", "block ")):
            return f"{frame.filename}, line {frame.lineno}"
    return str(name)


def _cause(error: Exception) -> str:
    match error:
        case TemplateNotFound():
            return f"there is no template named {error.name}"
        case UnicodeDecodeError():
            return "it is not UTF-8 text; save it as UTF-8"
        case RecursionError():
            return "it calls itself without end; the built-in template is default/NAME"
        case _:
            return str(error) or type(error).__name__
