"""Which commit is named, and what conflicts, moved files and a blobless cache change."""

import pytest
import tree_sitter

from mirrorbot.git.repository import Repository
from mirrorbot.risks import names_at_risk, objects, remaining
from tests.support.repos import Repo
from tests.support.risks import Sync

HEAT = "def bit_width(dtype):\n    return dtype.size * BITS\n"
USE = {"vendor/x.py": "from heat import bit_width\n"}
FILLER = "".join(f"line_{n} = {n}\n" for n in range(9))


def commit_before(sync, count):
    return sync.repo.git("rev-parse", f"{sync.upstream}~{count}")


@pytest.mark.parametrize(
    ("replacement", "new_name"),
    [
        (HEAT.replace("bit_width", "itemsize_bits"), "itemsize_bits"),
        ("def descale(kettle):\n    kettle.rinse()\n", None),
    ],
)
def test_the_commit_is_the_one_that_removed_the_name(tmp_path, replacement, new_name):
    commits = ("# bit_width\n" + HEAT, "# bit_width\n" + replacement, replacement)
    sync = Sync.create(tmp_path, {"heat.py": HEAT}, USE, *({"heat.py": c} for c in commits))

    [risk] = sync.at_risk()

    assert (risk.upstream_commit, risk.new_name) == (commit_before(sync, 1), new_name)


def test_a_new_name_shows_in_upstreams_own_calls(tmp_path):
    base = {"heat.py": HEAT, "lid.py": "size = heat.bit_width(x)\n"}
    rewritten = "def bits(x): return 8\ndef other(): pass\n"
    sync = Sync.create(
        tmp_path, base, USE, {"heat.py": rewritten, "lid.py": "size = heat.bits(x)\n"}
    )

    assert [risk.new_name for risk in sync.at_risk()] == ["bits"]


def test_a_commit_of_a_whole_release_is_not_parsed_whole(tmp_path, monkeypatch):
    release = {f"new/{n}.py": f"def new_{n}(): pass\n" for n in range(50)}
    sync = Sync.create(tmp_path, {"heat.py": HEAT}, USE, release | {"heat.py": ""})
    parsers, parser = [], tree_sitter.Parser
    monkeypatch.setattr(tree_sitter, "Parser", lambda g: parsers.append(g) or parser(g))

    assert [risk.name for risk in sync.at_risk()] == ["bit_width"]
    assert 0 < len(parsers) < 5


def test_a_moved_name_is_followed(tmp_path):
    move = {"heat.py": "", "sizes.py": HEAT}
    moved = Sync.create(tmp_path / "a", {"heat.py": HEAT}, USE, move)
    removed = Sync.create(tmp_path / "b", {"heat.py": HEAT}, USE, move, {"sizes.py": None})

    assert [(risk.fate, risk.successor) for risk in moved.at_risk()] == [("moved", "sizes.py")]
    assert [(r.fate, r.upstream_commit) for r in removed.at_risk()] == [
        ("removed", removed.upstream)
    ]


def test_a_renamed_file_has_its_new_path(tmp_path):
    sync = Sync.create(tmp_path, {"heat.py": HEAT}, USE, {"heat.py": None, "warmth.py": HEAT})

    assert [(risk.name, risk.new_name) for risk in sync.at_risk()] == [("heat.py", "warmth.py")]


def test_a_short_method_in_an_unrelated_new_file_is_no_new_name(tmp_path):
    def java(name, body):
        return f"package com.acme;\npublic class {name} {{\n  {body}\n}}\n"

    base = {"com/acme/Helper.java": java("Helper", "public void shutDown() {}")}
    fork = {"com/acme/Ours.java": java("Ours", "void run() { new Helper().shutDown(); }")}
    new = {"com/acme/Printer.java": java("Printer", "public void print() {}\n  int size = 1;")}
    sync = Sync.create(tmp_path, base, fork, dict.fromkeys(base) | new)

    assert ("shutDown", None) in [(risk.name, risk.new_name) for risk in sync.at_risk()]


def test_an_import_that_upstream_drops_from_a_patched_file(tmp_path):
    fork = {"heat.py": f"import os\n{FILLER}os.getcwd()\n"}
    base = {"heat.py": f"import os\n{FILLER}"}
    sync = Sync.create(tmp_path, base, fork, {"heat.py": None, "warmth.py": FILLER})

    assert [(risk.name, risk.path, risk.line) for risk in sync.at_risk()] == [("os", "heat.py", 11)]


def test_upstreams_old_lines_inside_a_conflict_neither_use_nor_define(tmp_path):
    base = {"heat.py": f"LIMIT = 1\n{HEAT}", "lid.py": "import heat\na = heat.bit_width\nb = 1\n"}
    fork = {path: text.replace("= 1", "= 2") for path, text in base.items()}
    upstream = {"heat.py": "LIMIT = 1\n", "lid.py": "import heat\na = 8\nb = 1\n"}
    sync = Sync.create(tmp_path, base, fork | USE, upstream)

    assert "<<<<<<<" in sync.repo.read("heat.py", sync.merged_tree())
    assert [risk.path for risk in sync.at_risk()] == ["vendor/x.py"]


def test_what_the_merge_keeps_from_the_fork_decides(tmp_path):
    base = {"heat.py": HEAT, "lid.py": "from heat import bit_width\n"}
    sync = Sync.create(tmp_path, base, USE, {"heat.py": "", "lid.py": ""})

    def keeping(path):
        tree = sync.repo.commit("Merge", {path: ""}, branch="merge", parents=[sync.fork])
        return [risk.path for risk in sync.at_risk(tree=f"{tree}^{{tree}}")]

    assert keeping("lid.py") == []
    assert keeping("heat.py") == ["lid.py", "vendor/x.py"]


def test_files_as_people_save_them(tmp_path):
    fork = {b"v\xe9 *.py": b"\xef\xbb\xbf# caf\xe9\r\nfrom heat import bit_width\r\ndef broken(:"}
    sync = Sync.create(tmp_path, {"heat.py": HEAT.replace("\n", "\r\n")}, fork, {"heat.py": ""})

    assert [(risk.path, risk.line) for risk in sync.at_risk()] == [("v\ufffd *.py", 2)]


def test_a_plain_copy_runs_no_git(tmp_path, caplog):
    nowhere = Repository(tmp_path / "missing")

    assert names_at_risk(nowhere, fork="a", upstream="b", bases=["a"], merged_tree="c") == ()
    assert not caplog.text


def test_a_failure_is_logged_and_stops_nothing(tmp_path, caplog):
    sync = Sync.create(tmp_path, {"heat.py": HEAT}, USE, {"heat.py": ""})

    assert sync.at_risk(tree="1" * 40) == ()
    assert "Could not look for names at risk" in caplog.text


def test_a_search_that_takes_too_long_gives_up_and_says_so(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(objects, "MOST_SECONDS", -1)

    assert Sync.create(tmp_path, {"heat.py": HEAT}, USE, {"heat.py": ""}).at_risk() == ()
    assert "too large to search" in caplog.text


@pytest.mark.thorough
def test_a_blobless_cache_downloads_only_nearby_files_and_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(remaining, "BLOBLESS_SEARCH", 20)
    base = {f"far/{n}.py": f"far = {n}\n" for n in range(100)}
    base["kettle/heat.py"] = "class A:\n  def warm_up(s): 1\n  def cool_down(s): 1\n"
    base["kettle/part.py"] = "class B:\n  def cool_down(s): 1\n"
    fork = {"vendor/x.py": "a.warm_up(a.cool_down)\n"}
    sync = Sync.create(tmp_path, base, fork, {"kettle/heat.py": "class A: 1\n"})
    sync.repo.git("config", "uploadpack.allowFilter", "true")
    tree = sync.merged_tree()
    sync.repo.git("update-ref", "refs/heads/merged", sync.repo.git("commit-tree", "-mm", tree))
    clone = Repo(tmp_path / "cache.git")
    sync.repo.git("clone", "--bare", "--filter=blob:none", f"file://{sync.repo}", str(clone))

    found = sync.at_risk(cache=Repository(clone.path, blobless=True), tree=tree)

    assert [risk.name for risk in found] == ["warm_up"]
    assert len([*clone.path.glob("objects/pack/*.pack")]) <= 5
    assert clone.git("rev-list", "--objects", "--missing=print", "main").count("?") > 75
