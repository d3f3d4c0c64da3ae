"""What a pull request tells of upstream's notes, and of one part of the repository."""

from pathlib import Path

import pytest

from tests.support.repos import Repo

pytestmark = pytest.mark.thorough


def test_a_blobless_cache_fetches_notes_and_sources_in_one_request(
    github_scene, tmp_path, monkeypatch
):
    scene = github_scene
    scene.upstream.repo.git("config", "uploadpack.allowFilter", "true")
    scene.fork.repo.git("config", "uploadpack.allowFilter", "true")
    scene.sync("--blobless", expect="up-to-date")
    notes = "## Removed\n\n"
    for part in ("lid", "cord", "spout"):
        notes += f"- The {part} is gone.\n"
        scene.upstream.commit(f"Tidy the {part}", {"NEWS.md": notes, "logo.png": part})
    scene.upstream.commit("Tidy the base", {"base.py": "@deprecated\ndef base(): ...\n"})
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    scene.sync("--blobless", "--method", "none", expect="proposed")

    body = scene.fork.pulls()[-1].body
    assert all(f"The {part} is gone." in body for part in ("lid", "cord", "spout"))
    assert "adds `@deprecated`" in body or "deprecated</code>" in body
    fetches = [line for line in Path("trace").read_text().splitlines() if "git fetch" in line]
    assert sum("negotiationAlgorithm=noop" in line for line in fetches) <= 1
    (cache,) = (tmp_path / "home/caches").glob("*.git")
    held = Repo(cache).git("cat-file", "--batch-all-objects", "--batch-check")
    assert scene.upstream.repo.git("rev-parse", "main~2:logo.png") not in held


def test_paths_narrow_what_is_told_but_not_what_is_synced(github_scene):
    scene = github_scene
    scene.upstream.commit("Add a lid", {"lid/a.py": "1"})
    scene.upstream.commit("Add a base", {"base/a.py": "1"})
    scene.configure(method="none", changelog={"paths": ["lid/"]})
    scene.sync(expect="proposed")

    body = scene.fork.pulls()[-1].body
    assert ("Add a lid" in body, "Add a base" in body) == (True, False)
    scene.person_lands("merge")
    assert {"lid/a.py", "base/a.py"} <= scene.fork.repo.files()
