"""A pull request as a real Gitea shows it.

With MIRRORBOT_PICTURE set to a file, this also saves the picture that the README uses.
"""

import os

import pytest

from mirrorbot.cli.samples import build_samples
from tests.support.browser import browser_page
from tests.support.cli import invoke
from tests.support.repos import Repo

pytestmark = pytest.mark.real


def test_it_reads_well_and_pings_nobody(gitea, tmp_path):
    upstream_path, fork_path = build_samples(tmp_path / "samples")
    upstream = gitea.create("upstream/project", Repo(upstream_path))
    fork = gitea.create("acme/project", Repo(fork_path))
    fork.commit("Keep sessions alive across restarts", {"runtime/session.cc": "ours\n"})
    title = "[Compiler] Let @maintainer choose the layout of Tensor<T> (see #1)"
    upstream.commit(f"{title}\n\nFixes #1\n\nPiperOrigin-RevId: 500000010", {"compiler/t.cc": "1"})
    assert invoke("sync", fork.name, "--upstream", upstream.name).exit_code == 3

    with browser_page() as page:
        page.set_viewport_size({"width": 1200, "height": 800})
        page.goto(f"{gitea.server.url}/{fork.full_name}/pulls/1")
        body = page.locator(".comment.first .render-content")
        body.get_by_text("Compiler (4 changes").click()
        text = body.inner_text().replace("\u200b", "")
        assert all(words in text for words in ("runtime/session.cc", "Tensor<T>", "@maintainer"))
        assert "<!--" not in text
        assert body.locator("a.mention, a.ref-issue").count() == 0
        assert body.locator(f"a[href$='/commit/{upstream.tip()}']").count() > 0
        if picture := os.environ.get("MIRRORBOT_PICTURE"):
            box = body.bounding_box()
            bottom = box["y"] + box["height"] + page.evaluate("scrollY") + 20
            clip = {"x": 0, "y": 145, "width": 1200, "height": bottom - 145}
            page.screenshot(path=picture, full_page=True, clip=clip)
