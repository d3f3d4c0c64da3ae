"""The Markdown file, which people edit too."""

import codecs
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirrorbot.delivery.destinations import PostFailed
from mirrorbot.delivery.destinations.markdown import add_entry
from mirrorbot.delivery.entries import newest_entry_date, with_entry

FILE = Path("digest.md")
NEW = b"<!-- mirrorbot:digest new -->\n\n## New\n"
OLD = b"<!-- mirrorbot:digest old -->\n\n## Old\n"


def add(key="new", path=FILE, accounts=()):
    add_entry(path, key, {"text": f"## {key.title()}\n", "accounts": accounts})


def test_the_markers_keep_their_format():
    add(accounts=[("merged", ["0123456789ab", "ba9876543210"])])
    assert FILE.read_bytes() == NEW + b"\n<!-- mirrorbot:merged 0123456789ab ba9876543210 -->\n"


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (OLD, NEW + b"\n" + OLD),
        (b"# Log\nNo line end\xe9", b"# Log\nNo line end\xe9\n\n" + NEW),
        (b"# Log\n\n## Last year\n", b"# Log\n\n" + NEW + b"\n## Last year\n"),
        (b"```\n## code\n```\n", b"```\n## code\n```\n\n" + NEW),
        (b"## Pinned\n\n" + OLD + b"Note", b"## Pinned\n\n" + NEW + b"\n" + OLD + b"Note"),
    ],
)
def test_an_entry_goes_on_top_and_nothing_else_changes(mark, newline, before, after):
    FILE.write_bytes(mark + before.replace(b"\n", newline))
    add()
    assert FILE.read_bytes() == mark + after.replace(b"\n", newline)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("padding", [b"", b"Words.\n\n" * 300])
@pytest.mark.parametrize(
    "layout",
    [
        b"@```markdown\n" + OLD + b"## Upstream digest, 2024-05-31\n```\n\n|## Notes\n",
        b"@````\n```\n## code\n```\n````\n\n|",
        b"@- Item\n\n  ```\n  ## code\n  ```\n\n|## Notes\n",
        b"@<!--\n\n## Upstream digest, 2024-05-31\n\n-->\n\n|",
        b"@<div>\n<!--\n\n## Hidden\n\n-->\n</div>\n\n|## Notes\n",
        b"@<pre>\n\n## code\n</pre>\n\n|",
        b"---\ntitle: Log\n## comment\n---\n@# Log\n\n|## Notes\n",
        b"+++\n## comment\n+++\n@\n|",
        b"@# Log\n\n|```\nnever closed\n\n## code\n",
        b"@# Log\n\n|<!-- never closed\n\n## Hidden\n",
        b"@# Log\n\n|Last year\n---------\n",
        b"@> ## Quoted\n\n|",
        b"@# Log\n\n## Unreleased\n\n### Added\n\n- Ours\n\n|## 1.0\n",
        b"@## [Unreleased]\n\n- Ours\n\n|",
        b"@## Unreleased\n\n|" + OLD,
    ],
)
def test_an_entry_goes_between_blocks(layout, padding, newline):
    """`|` is where it belongs, and `@` where any amount of text may stand."""
    above, below = layout.replace(b"@", padding).replace(b"\n", newline).split(b"|")
    entry = b"entry" + newline + (newline if below else b"")
    assert with_entry(above + below, b"entry\n") == above + entry + below


def test_a_sample_in_code_is_no_entry():
    assert newest_entry_date(b"```\n" + OLD + b"```\n") is None
    assert (
        newest_entry_date(OLD.replace(b"Old", b"X digest, 2024-05-24 to 2024-05-31"))
        == "2024-05-31"
    )


def test_an_entry_goes_above_one_that_has_lost_its_marker():
    unmarked = b"## Upstream digest, 2024-05-31\n\n"
    FILE.write_bytes(unmarked + OLD)
    add()
    assert FILE.read_bytes() == NEW + b"\n" + unmarked + OLD


@given(st.lists(st.sampled_from([OLD, b"\n", b"\r\n", b"\r", b"## a", b"```", b"\xff"])))
def test_whatever_was_there_stays(pieces):
    old = b"".join(pieces)
    new = with_entry(old, b"entry\n")
    assert any(new.startswith(old[:cut]) and new.endswith(old[cut:]) for cut in range(len(old) + 1))
    assert b"entry" in new.splitlines()


def test_an_entry_written_just_before_a_crash_is_not_written_again():
    add()
    edited = FILE.read_bytes().replace(b"New", b"Edited").replace(b"\n", b"\r\n")
    FILE.write_bytes(edited)
    add()
    assert FILE.read_bytes() == edited


def test_links_and_permissions_survive_and_no_draft_is_left():
    real = Path("shared/log.md")
    real.parent.mkdir()
    real.write_bytes(OLD)
    real.chmod(0o640)
    Path("shared/.log.md.mirrorbot").write_text("left by a crash")
    FILE.symlink_to(real)

    add()

    assert FILE.is_symlink()
    assert real.read_bytes().startswith(NEW)
    assert real.stat().st_mode & 0o777 == 0o640
    assert list(real.parent.iterdir()) == [real]


def test_a_utf16_file_is_named_and_left_alone():
    FILE.write_text("# Log\n", encoding="utf-16")
    with pytest.raises(PostFailed, match="save it as UTF-8"):
        add()
    assert FILE.read_text(encoding="utf-16") == "# Log\n"


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, "abcdefgh"))
    assert FILE.read_text().count("mirrorbot:digest") == 8
