import pytest

from mirrorbot.git.trailers import add_trailers
from tests.support.repos import run_git

NEW = b"Added-by: us"


def read_by_git(folder, message):
    parse = ("interpret-trailers", "--parse", "--no-divider")
    return run_git(folder, *parse, stdin=message).splitlines()


@pytest.mark.parametrize(
    "message",
    [
        b"Title",
        b"fix: a title that looks like a trailer\n",
        b"Title\n\nProse: that goes\non and on.\n",
        b"Title\n\nSigned-off-by: A <a@b>\nReviewed-by:B\n\n\n",
        b"Title\r\n\r\nWhy.\r\n\r\nChange-Id: I1\r\n",
        b"Title\n\nFixes: a long\n  folded value\n",
        b"Title\n\n[ported]\nSigned-off-by: A <a@b>\n(cherry picked from commit 1234)\n",
        b"Title\n\na\nb\nc\nd\nSigned-off-by: A <a@b>\n",
        b"Title\n\nSigned-off-by: A <a@b>\n\n# Conflicts:\n#\tfile\n",
        b"Title\n\nhttps://example.invalid/1\n",
        b"Title\n\n---\nnotes\n\nAcked-by: \xe9\n",
    ],
)
def test_git_reads_the_old_trailers_and_the_new_and_no_line_changes(tmp_path, message):
    result = add_trailers(message, [NEW])
    assert read_by_git(tmp_path, result) == [*read_by_git(tmp_path, message), NEW.decode()]
    assert result.replace(NEW, b"").split() == message.split()
    assert add_trailers(result, [NEW]) == result
