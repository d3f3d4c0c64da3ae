import os
from pathlib import Path

import pytest


@pytest.fixture
def golden():
    """Compares text with its file in golden/. UPDATE_GOLDEN=1 rewrites the file first."""

    def compare(name, text):
        path = Path(__file__).parent / "golden" / name
        if os.environ.get("UPDATE_GOLDEN"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8")

    return compare
