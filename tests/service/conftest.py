import pytest

from tests.support.app_scene import AppScene


@pytest.fixture
def app(github, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    return AppScene(github, tmp_path)
