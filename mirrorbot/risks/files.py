"""Finds the fork's uses of files that a sync deletes or moves: imports, and paths written out."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator

from mirrorbot.risks.comparison import Alarm, Comparison, OwnFile
from mirrorbot.risks.languages import PYTHON, RUST, language_of
from mirrorbot.risks.modules import last_words

# Pygments' lexers for the formats whose comments do not start with `#`.
_LEXERS = {"css": "css", "scss": "scss", "html": "html", "vue": "html", "xml": "xml"}
_LEXERS |= {"gradle": "groovy", "proto": "protobuf", "td": "cpp"}
_PATH = re.compile(r"[\w.@+/-]+(?::[\w.+/-]+)?")


def removed_files(sync: Comparison) -> list[Alarm]:
    if not sync.deleted:
        return []
    deleted = set(sync.deleted)
    # The longest word of a file's name finds the few files that are worth parsing.
    clues = {
        max(re.findall(r"\w+", word, re.ASCII), key=len, default="")
        for path in deleted
        for word in last_words(path)
    }
    names = {posixpath.basename(path) for path in deleted}
    files = [file for file in sync.own_files if _has_any(file, clues)]
    sync.objects.load(file.blob for file in files)
    return [
        Alarm(path, file.path, line)
        for file in files
        for path, line in (
            *_imported(sync, file, deleted),
            *_written(sync, file, names, deleted),
        )
        if line in file.lines and sync.survives(file, line)
    ]


def _has_any(file: OwnFile, clues: set[str]) -> bool:
    if len(clues) < 20 and not any(clue.encode() in file.patch.text for clue in clues):
        return False
    return not clues.isdisjoint(file.words)


def _imported(
    sync: Comparison, file: OwnFile, deleted: Collection[str]
) -> Iterator[tuple[str, int]]:
    language = language_of(file.path)
    if not language or language.unit == "folder":
        return
    source = sync.objects.source(file.path, file.blob)
    for imported in source.imports:
        modules = [imported.module]
        if imported.name and language in (PYTHON, RUST):
            modules.append(imported.target)
        for module in modules:
            before = sync.modules_before.files(module, file.path)
            gone = [path for path in before if path in deleted]
            importer = sync.merged_path(file.path) if gone else file.path
            if gone and not _still_found(sync, module, importer):
                yield gone[0], imported.line


def _still_found(sync: Comparison, module: str, importer: str) -> bool:
    """Whether the import still resolves after the merge.

    The module may have become a package, changed its language, or moved into its parent.
    """
    if not language_of(importer) or sync.modules_after.files(module, importer):
        return True
    parent, _, name = module.rpartition("/")
    if language_of(importer) not in (PYTHON, RUST) or not parent:
        return False
    parents = sync.modules_after.files(parent, importer)
    return language_of(importer) is RUST and any(
        any(sync.merged_definitions(p, name)) for p in parents
    )


def _written(
    sync: Comparison, file: OwnFile, names: Collection[str], deleted: Collection[str]
) -> Iterator[tuple[str, int]]:
    """Yield the deleted paths that the file names in a string, or anywhere if it is a script."""
    present = [name for name in names if os.fsencode(name) in file.patch.text]
    if not present:
        return
    if language_of(file.path):
        source = sync.objects.source(file.path, file.blob)
        imports = {i.line for i in source.imports}
        texts = [s for name in present for s in source.strings(name) if s[1] not in imports]
    else:
        texts = list(_outside_comments(file.path, sync.objects.content(file.blob)))
    folder = posixpath.dirname(file.path)
    for text, line in texts:
        path = text.removeprefix("//").replace(":", "/")  # Bazel writes //folder:file.
        meanings = [posixpath.normpath(posixpath.join(folder, path))]
        # A bare name in code is as likely to be a file that the program writes.
        if "/" in path:
            meanings.append(posixpath.normpath(path))
        if not any(meaning in sync.objects.tree(sync.merged) for meaning in meanings):
            yield from ((meaning, line) for meaning in meanings if meaning in deleted)


def _outside_comments(path: str, content: bytes) -> Iterator[tuple[str, int]]:
    """Yield whatever looks like a path outside comments, with its line."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment

    lexer = get_lexer_by_name(_LEXERS.get(path.rpartition(".")[2], "bash"), stripnl=False)
    code = "".join(
        "\n" * text.count("\n") if kind in Comment and kind not in Comment.Preproc else text
        for kind, text in lexer.get_tokens(content.decode(errors="replace"))
    )
    for number, line in enumerate(code.split("\n"), start=1):
        yield from ((found, number) for found in _PATH.findall(line))
