"""Finds the files that an import stands for, from the tree's paths alone.

A build's search paths and aliases are not read. A module matches every path that ends in it, and
the matches under a folder that also holds the importing file come first.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from mirrorbot.risks.languages import CPP, GO, JAVA, PYTHON, RUST, TYPESCRIPT, Language, language_of
from mirrorbot.risks.objects import Objects

_FOLDER_MODULES = {PYTHON: ("__init__",), TYPESCRIPT: ("index",), RUST: ("mod", "lib", "main")}
_USUAL_ROOTS = ("src", "lib", "include", "python")
_ALIAS = re.compile(r"^[@~#$]/|^[~#$]")


class Modules:
    def __init__(self, objects: Objects, revision: str) -> None:
        self._objects = objects
        self._paths = objects.tree(revision)
        self._indexes: dict[Language, dict[str, list[tuple[str, str]]]] = {}

    def files(self, module: str, importer: str) -> list[str]:
        """The files that the module may be; none if it lies outside the tree."""
        language = language_of(importer)
        assert language
        folder = posixpath.dirname(importer)
        if language is GO:
            return self._exactly(language, self._go_folders(module))
        if language is RUST:
            return self._rust_files(module.split("/"), importer)
        if language is TYPESCRIPT:
            # TypeScript's imports name the compiled file.
            module = re.sub(r"\.[cm]?jsx?$", "", module)
        beside = posixpath.normpath(posixpath.join(folder, module))
        if module.startswith(".") or (language is CPP and beside in self._paths):
            return self._exactly(language, [beside])
        return self._ending_in(language, module, importer)

    def _ending_in(self, language: Language, module: str, importer: str) -> list[str]:
        tail = _ALIAS.sub("", module).strip("<>")
        roots = {
            path: key.removesuffix(tail)
            for key, path in self._index(language).get(posixpath.basename(tail), ())
            if f"/{key}".endswith(f"/{tail}")
        }
        if language is PYTHON:
            roots = {
                p: root for p, root in roots.items() if f"{root}__init__.py" not in self._paths
            }
        # One word is most often another project's package, whatever files here share its name.
        is_telling = "/" in module or (language is CPP and tail == module)
        if language is TYPESCRIPT and not is_telling:
            return []
        near = [path for path, root in roots.items() if importer.startswith(root)]
        return (language is not JAVA and near) or [
            path
            for path, root in roots.items()
            if is_telling or posixpath.basename(root.rstrip("/")) in _USUAL_ROOTS
        ]

    def _exactly(self, language: Language, keys: Collection[str]) -> list[str]:
        index = self._index(language)
        return [
            path
            for wanted in keys
            for key, path in index.get(posixpath.basename(wanted), ())
            if key == wanted
        ]

    def _go_folders(self, module: str) -> list[str]:
        inside = [
            posixpath.normpath(posixpath.join(folder, "." + module.removeprefix(name)))
            for name, folder in self._go_modules.items()
            if f"{module}/".startswith(f"{name}/")
        ]
        return [*inside, f"vendor/{module}"]

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        manifests = {p: blob for p, blob in self._paths.items() if f"/{p}".endswith("/go.mod")}
        self._objects.load(manifests.values())
        return {
            name.decode(errors="replace"): posixpath.dirname(path)
            for path, blob in manifests.items()
            for name in re.findall(rb'(?m)^module\s+"?([^\s"]+)', self._objects.content(blob))
        }

    def _rust_files(self, parts: list[str], importer: str) -> list[str]:
        own = [*_keys(RUST, importer)][-1]
        first, *rest = parts
        if first == "crate":
            before, found, _ = f"/{importer}".rpartition("/src/")
            starts = [f"{before}/src"[1:] if found else posixpath.dirname(importer)]
        elif first in ("self", "super"):
            starts, rest = [own], parts
        else:
            crates = (first, first.replace("_", "-"))
            sources = {key for key, _ in self._index(RUST).get("src", ())}
            starts = [key for key in sources if f"/{key}".split("/")[-2] in crates]
            starts.append(f"{own}/{first}")
        steps = [{"self": ".", "super": ".."}.get(part, part) for part in rest]
        return self._exactly(RUST, [posixpath.normpath(posixpath.join(s, *steps)) for s in starts])

    def _index(self, language: Language) -> dict[str, list[tuple[str, str]]]:
        """Each way to name each file, by its last part."""
        if language not in self._indexes:
            index = self._indexes[language] = defaultdict(list)
            for path in self._paths:
                for key in _keys(language, path):
                    index[key.rpartition("/")[2]].append((key, path))
        return self._indexes[language]


def last_words(path: str) -> set[str]:
    """The words by which this file can be imported. Any import of it holds one of them."""
    language = language_of(path)
    keys = _keys(language, path) if language else ()
    return {posixpath.basename(key).partition(".")[0] for key in (path, *keys)} - {""}


def _keys(language: Language, path: str) -> Iterator[str]:
    """The paths by which that language's imports can name the file."""
    if language.unit == "program" or language is TYPESCRIPT:
        yield path
    if not path.endswith(language.endings) or language is CPP:
        return
    stem = path.rpartition(".")[0].removesuffix(".d")
    folder, _, name = stem.rpartition("/")
    if language is not GO:
        yield stem
    if language.unit == "folder" or name in _FOLDER_MODULES.get(language, ()):
        yield folder or "."
