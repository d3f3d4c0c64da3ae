"""Each case is a file's base, fork and upstream, and what the rules must make of them."""

import json

import pytest

from mirrorbot.git.repository import Repository
from mirrorbot.home import Home
from mirrorbot.merging.built_in import built_in_rules
from mirrorbot.merging.memory.sources import ForkHistory
from mirrorbot.merging.merger import Merger
from tests.support.merges import blob_id, diverged, preview, ruling
from tests.support.repos import Repo
from tests.support.scene import LINES, edited

LEFT = None
"""The file is left for a person, with or without a suggestion."""


def between(*middles, above="top\n", below="bottom\n"):
    return tuple(f"{above}{middle}{below}" for middle in middles)


def go_mod(*requirements):
    return between(*requirements, above="module m\n\nrequire (\n", below=")\n")


def sums(*modules):
    return "".join(
        f"{module}{kind} h1:{blob_id(module + kind)}abc=\n"
        for module in modules
        for kind in ("", "/go.mod")
    )


def npm(**dependencies):
    return json.dumps({"name": "app", "dependencies": dependencies}, indent=2) + "\n"


def npm_lock(**versions):
    packages = {name: {"version": v, "integrity": f"sha-{v}"} for name, v in versions.items()}
    return json.dumps({"packages": packages}, indent=2) + "\n"


def cargo_lock(**versions):
    needs = "".join(f' "{name}",\n' for name in versions)
    app = f'[[package]]\nname = "app"\nversion = "1"\ndependencies = [\n{needs}]\n'
    others = (f'[[package]]\nname = "{n}"\nversion = "{v}"\n' for n, v in versions.items())
    return "\n".join(["version = 3\n", app, *others])


def yarn_lock(*names):
    return "\n".join(["# yarn\n", *(f'{name}@^1:\n  version "1.0.0"\n' for name in names)])


CASES = {
    "deleted": (LINES, None, edited(l1="new"), None, "stays-deleted", "sure"),
    "deleted-upstream": (LINES, edited(l1="ours"), None, LEFT),
    "image.yml": (
        *between(
            *(f"  i: {o}/app:v1.{n}\n" for o, n in ("a2", "b2", "a3", "b3")), above="s:\n", below=""
        ),
        "version-bump",
        "sure",
    ),
    "crlf": (
        *(f"{a}\r\nv = 1.2.{n}" for a, n in ("a3", "b3", "a4", "b4")),
        "version-bump",
        "sure",
    ),
    "other-package": (*between("foo:1.0.0\n", "bar:1.0.0\n", "foo:1.1.0\n"), LEFT),
    "both-bump": (*between("v = 1.0.0\n", "v = 1.1.0\n", "v = 1.2.0\n"), LEFT),
    "address": (*between("a 10.0.0.1 b\n", "a 10.0.0.1 c\n", "a 10.0.0.2 b\n"), LEFT),
    "no-version": (*between("wait(1.5, a)\n", "wait(1.5, b)\n", "wait(2.5, a)\n"), LEFT),
    "url-and-checksum": (
        *between(*(f"url v1.{n}\nsum abc123{s}\n" for n, s in ("0a", "1a", "0b", "1b"))),
        "version-bump",
        "review",
    ),
    "sibling": (
        *between("a v1.0\n", "a v1.0\nb v1.0\n", "a v1.1\n", "a v1.1\nb v1.0\n"),
        *("version-bump", "review"),
    ),
    "touching": (
        *(LINES, edited(l5="ours"), edited(l6="theirs"), edited(l5="ours", l6="theirs")),
        *("adjacent-edits", "review"),
    ),
    "same-line": (LINES, edited(l5="ours"), edited(l5="theirs"), LEFT),
    "one-hunk-left": (LINES, edited(l5="a", l15="b"), edited(l6="c", l15="d"), LEFT),
    "beside-a-rewrite": (*between("old call\n", "old call\nmore\n", "quite new\n"), LEFT),
    "lost-name": (*between("a(max_size)\nb\n", "a(max_size)\nb(max_size)\n", "a(n)\nb\n"), LEFT),
    "inserted": (
        *between("", "def ours():\n    a\n", "def theirs():\n    b\n"),
        *between("def ours():\n    a\ndef theirs():\n    b\n"),
        *("both-inserted", "review"),
    ),
    "imports": (
        *between(
            "", "import sys\n", "import os\n", "import os\nimport sys\n", above="import abc\n"
        ),
        *("both-inserted", "review"),
    ),
    "inserted-twice": (*between("", "timeout = 30\n", "timeout = 60\n"), LEFT),
    "inserted-more": (*between("", "one\n", "one\ntwo\n", "one\ntwo\n"), "same-edit", "sure"),
    **{
        name: (
            *between("", ours, theirs, ours + theirs, above=above, below=""),
            *("both-inserted", "review"),
        )
        for name, above, ours, theirs in (
            ("next-item.yml", "- name: a\n", "  skip: true\n", "- name: b\n  skip: true\n"),
            ("next-table.toml", "[a]\n", "optional = true\n", "\n[b]\noptional = true\nx = 1\n"),
            ("next-case.c", "case 1:\n", "  break;\n", "case 2:\n  break;\n"),
        )
    },
    "decorated.py": (
        *between(
            *("", "@slow\n", "@slow\ndef a(): ...\n", "@slow\ndef a(): ...\n@slow\n"),
            below="def b(): ...\n",
        ),
        *("both-inserted", "review"),
    ),
    "decorated-twice": (*between("", "@a\n", "@a\n@b\n", "@a\n@b\n"), "same-edit", "sure"),
    "commented": (*between("", "  f()\n", *["# Why.\n  f()\n"] * 2), "same-edit", "sure"),
    "no-last-newline": ("top\n", "top\nours", "top\ntheirs", LEFT),
    "added-by-both": (None, "ours\n", "theirs\n", LEFT),
    "binary": (b"\0a\nb\n", b"\0A\nb\n", b"\0a\nB\n", LEFT),
    "unmergeable": (LINES, edited(l5="ours"), edited(l6="theirs"), LEFT),
    "broken.json": (*between("", ' "ours": 1\n', ' "theirs": 2\n', above="{\n", below="}\n"), LEFT),
    "broken.py": (*(f"f({a}=1,\n  {b}=2)\n" for a, b in ("ab", "cb", "ac")), LEFT),
    "broken.yml": (*(f"{a}: 1\n{b}: 2\n" for a, b in ("ab", "cb", "ac")), LEFT),
    "broken.toml": (*(f"{a} = 1\n{b} = 2\n" for a, b in ("ab", "cb", "ac")), LEFT),
    "never-parsed.py": (
        *(f"{a} (\n{b}\n" for a, b in ("ab", "xb", "ay", "xy")),
        *("adjacent-edits", "review"),
    ),
    "higher/go.mod": (
        *go_mod(*(f"\tx.io/a v1.{n}.0\n" for n in (2, 10, 9, 10))),
        *("by-key", "review"),
    ),
    "pinned/go.mod": (*go_mod(*(f"\tx.io/a v1.{n}.0\n" for n in (2, 1, 3))), LEFT),
    "added/go.mod": (
        *go_mod("", "\tx.io/b v1.0.0\n", "\tx.io/a v1.0.0\n", "\tx.io/a v1.0.0\n\tx.io/b v1.0.0\n"),
        *("by-key", "review"),
    ),
    "go.sum": (
        *(sums("a v1.0.0"), sums("a v1.0.0", "b v1.0.0"), sums("a v1.1.0")),
        *(sums("a v1.1.0", "b v1.0.0"), "version-bump", "sure"),
    ),
    "both/go.sum": (*(sums(f"a v1.{n}.0") for n in (0, 9, 10, 10)), "by-key", "review"),
    "tampered/go.sum": ("z v1 h1:z\n", "a v1 h1:x\nz v1 h1:z\n", "a v1 h1:y\nz v1 h1:z\n", LEFT),
    "requirements.txt": (
        *("a==1\n", "a==1\nc==1\n    # via a\n", "a==1\nb==1\n", "a==1\nb==1\nc==1\n    # via a\n"),
        *("by-key", "review"),
    ),
    "twice/requirements.txt": ("a\n", "a\nMy_Lib==1\n", "a\nmy-lib>=2\n", LEFT),
    "package.json": (
        *(npm(a="1"), npm(a="1", c="1"), npm(a="1", b="1"), npm(a="1", b="1", c="1")),
        *("by-key", "review"),
    ),
    "clash/package.json": (npm(a="1"), npm(a="2"), npm(a="3"), LEFT),
    "package-lock.json": (
        *(npm_lock(a=1), npm_lock(a=1, c=1), npm_lock(a=1, b=2), npm_lock(a=1, b=2, c=1)),
        *("by-key", "review"),
    ),
    "clash/package-lock.json": (npm_lock(a=1), npm_lock(a=2), npm_lock(a=3), LEFT),
    "Cargo.lock": (
        *(cargo_lock(b=1), cargo_lock(b=1, d=1), cargo_lock(b=1, c=2), cargo_lock(b=1, c=2, d=1)),
        *("by-key", "review"),
    ),
    "clash/Cargo.lock": (cargo_lock(b=1), cargo_lock(b=2), cargo_lock(b=3), LEFT),
    "yarn.lock": (*(yarn_lock(*names) for names in ("a", "ac", "ab", "abc")), "by-key", "review"),
    "Cargo.toml": (
        *between("", 'c = "1"\n', 'b = "1"\n', 'b = "1"\nc = "1"\n', above="[deps]\n", below=""),
        *("by-key", "review"),
    ),
    "flake.lock": (LINES, edited(l5="ours"), edited(l6="theirs"), LEFT),
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """One merge of every case."""
    folder = tmp_path_factory.mktemp("rules")
    base, fork, upstream = ({path: case[side] for path, case in CASES.items()} for side in range(3))
    base[".gitattributes"] = "unmergeable -merge\n"
    repo = diverged(folder / "r", base, fork, upstream)
    cache, ours, theirs = Repository(repo.path), repo.tip("fork"), repo.tip("upstream")
    rules = built_in_rules(
        cache, Home.at(folder), ours, theirs, lambda: ForkHistory([ours], [theirs])
    )
    return cache, Merger(cache, resolver=rules).merge(ours, theirs)


@pytest.mark.parametrize("path", CASES)
def test_rule(outcome, path):
    cache, merged = outcome
    content, *ruled = CASES[path][3:]
    resolution = merged.stops[path].resolution
    if not ruled:
        assert path in merged.conflicts, resolution
        return
    assert resolution, merged.stops[path].note
    assert cache.read(merged.tree, path).decode() == (content or "")
    assert [resolution.rule, resolution.trust] == ruled
    assert resolution.blob == (content and blob_id(content))


def test_a_suggestion_changes_no_file_and_a_broken_result_says_why(outcome):
    cache, merged = outcome
    suggested = merged.stops["no-version"].resolution
    assert suggested.blob == blob_id("top\nwait(2.5, b)\nbottom\n")
    assert b"<<<<<<<" in cache.read(merged.tree, "no-version")
    assert merged.stops["deleted-upstream"].resolution.rule == "upstream-deleted"
    for path, language in (("json", "JSON"), ("yml", "YAML"), ("toml", "TOML"), ("py", "Python")):
        assert language in merged.stops[f"broken.{path}"].note


@pytest.mark.thorough
def test_a_patch_that_one_side_took_gives_way_unless_it_was_backed_out(tmp_path):
    repo = Repo.create(tmp_path / "r", "fork")
    root = repo.commit("Start", dict.fromkeys(("took", "undid", "picked"), LINES), branch="fork")
    patch, later = edited(l5="patch"), edited(l5="later")
    steps = {
        "fork": [{"took": patch, "undid": patch, "picked": patch}, {"picked": later}],
        "upstream": [
            {"took": patch, "undid": patch, "picked": patch},
            {"undid": LINES},
            {"took": later, "undid": later},
        ],
    }
    repo.git("branch", "upstream", root)
    for branch, changes in steps.items():
        for files in changes:
            repo.commit(f"Change {branch}", files, branch=branch)
    assert {path: ruling(each) for path, each in preview(repo).items()} == {
        "took": ("upstream-took-it", "sure", blob_id(later)),
        "picked": ("fork-took-it", "sure", blob_id(later)),
        "undid": None,
    }


@pytest.mark.thorough
def test_deleting_is_suggested_when_upstream_moves_a_file_that_the_fork_deleted(tmp_path):
    base = {"a": LINES, "b": LINES.upper()}
    ours, theirs = dict.fromkeys(base) | {"ours": base["b"]}, dict.fromkeys(base) | {"new": LINES}
    found = preview(diverged(tmp_path / "r", base, ours, theirs))
    assert {path: ruling(each) for path, each in found.items()} == {
        "new": ("stays-deleted", "suggestion", None),
        "ours": None,
    }
