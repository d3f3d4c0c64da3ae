import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python-api.md"


def test_the_documented_example_runs(repo, monkeypatch, capsys):
    repo.git("tag", "v1", "start")
    repo.commit("Add paging\n\nPiperOrigin-RevId: 12", {"io/page.py": "1"})
    monkeypatch.chdir(repo.path)
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], {})
    printed = capsys.readouterr().out
    assert "Add paging ['12']" in printed
    assert "# Since v1" in printed
