"""The check against GitHub's description can fail, from either side."""

import pytest
import requests

from tests.fakes.github import shapes
from tests.fakes.github.server import FakeGitHub
from tests.support.needs import need_path

pytestmark = pytest.mark.real


@pytest.fixture(autouse=True)
def _description():
    need_path("MIRRORBOT_OPENAPI")


def exchange(folder, method="GET", path="", body=None):
    with FakeGitHub(folder) as fake:
        fake.create("acme/project")
        url = f"{fake.api_url}/repos/acme/project{path}"
        headers = {"Authorization": f"Bearer {fake.token}"}
        return requests.request(method, url, json=body, headers=headers).status_code


@pytest.mark.parametrize(
    ("method", "path", "body", "problem"),
    [
        ("GET", "/pulls?status=open", None, "unknown parameter status"),
        ("GET", "/pulls?state=merged", None, "'merged' is not one of"),
        ("PUT", "/pulls/1/merge", {"merge_method": "fast-forward"}, "merge_method"),
        ("PUT", "/pulls/1/merge", {"commit": "abc"}, "unknown field commit"),
        ("POST", "/git/refs", {"ref": "refs/heads/main"}, "'sha' is a required property"),
    ],
)
def test_a_request_that_github_would_not_take_fails(tmp_path, method, path, body, problem):
    with pytest.raises(AssertionError, match=problem):
        exchange(tmp_path, method, path, body)


@pytest.mark.parametrize(
    ("change", "problem"),
    [({"private": "no"}, "private"), ({"name": None}, "name"), ({"owner": {}}, "'login' is a req")],
)
def test_a_reply_that_github_would_not_give_fails(tmp_path, monkeypatch, change, problem):
    assert exchange(tmp_path) == 200
    right = shapes.full_repository
    monkeypatch.setattr(shapes, "full_repository", lambda *things: right(*things) | change)
    with pytest.raises(AssertionError, match=problem):
        exchange(tmp_path)
