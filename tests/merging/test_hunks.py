"""Property tests of the conflict parser, and of the rules that read its hunks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirrorbot.git.repository import Repository
from mirrorbot.merging.hunks import Hunk, hunks_in, is_binary, split_lines, three_way
from mirrorbot.merging.memory.alignment import settled_hunks
from mirrorbot.merging.partly_resolved import PartlyResolved
from mirrorbot.merging.rules.adjacent_edits import adjacent_edits
from mirrorbot.merging.rules.edits import apply_edits, split_words, word_edits
from mirrorbot.merging.rules.insertions import insertions
from mirrorbot.merging.rules.version_bumps import version_bump
from mirrorbot.merging.rules.word_edits import same_edits, upstreams_version, word_merge
from tests.support.repos import Repo

MARKERS = [b"<<<<<<< HEAD", b"||||||| base", b"=======", b">>>>>>> theirs", b"<" * 32, b"0", b"1"]
TEXTS = [*MARKERS, b"", b"a", b"b c", b"v1.2.3", b"v1.2.4", b"\xff\xfe", b"x\ry", b"\x0c"]
lines = st.builds(bytes.__add__, st.sampled_from(TEXTS), st.sampled_from([b"\n", b"\n", b"\r\n"]))
runs = st.lists(lines, max_size=3).map(tuple)
RULES = (version_bump, insertions, same_edits, adjacent_edits, upstreams_version, word_merge)


@st.composite
def files(draw):
    """A base and two edits of it, any of which may lack its last newline."""
    base = draw(st.lists(lines, max_size=8))
    sides = [base, list(base), list(base)]
    for side in sides[1:]:
        for _ in range(draw(st.integers(1, 3))):
            at = draw(st.integers(0, len(side)))
            side[at : at + draw(st.integers(0, 2))] = draw(runs)
    return [b"".join(side).removesuffix(b"\n" * draw(st.booleans())) for side in sides]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Repository(Repo.create(tmp_path_factory.mktemp("hunks") / "r").path)


def taking(side, chunks):
    return b"".join(
        line for c in chunks for line in (getattr(c, side) if isinstance(c, Hunk) else c)
    )


@given(files())
def test_taking_a_side_in_every_hunk_gives_what_git_gives(cache, contents):
    chunks = three_way(cache, *map(split_lines, contents))
    paths = [cache.path / name for name in ("base", "fork", "upstream")]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    for side, flag in (("fork", "--ours"), ("upstream", "--theirs")):
        arguments = ("-p", "--diff3", flag, *map(str, (paths[1], paths[0], paths[2])))
        assert taking(side, chunks) == cache.output("merge-file", *arguments)


@settings(max_examples=200)
@given(runs, runs, runs)
def test_rules_keep_lines_whole_and_invent_no_word(base, fork, upstream):
    if len({base, fork, upstream}) < 3 or not (base or (fork and upstream)):
        return
    assert apply_edits(split_words(base), word_edits(base, fork)) == split_words(fork)
    for rule in RULES:
        partial = PartlyResolved(((b"top\n",), Hunk(base, fork, upstream), (b"end",))).applying(
            rule
        )
        if partial.is_done:
            assert split_lines(partial.content) == (b"top\n", *partial.chunks[1], b"end")
            assert set(b"".join(partial.chunks[1])) <= set(b"".join(base + fork + upstream))


@given(runs, runs, st.booleans(), st.booleans())
def test_what_a_hunk_became_is_read_back(answer, other, starts_file, ends_file):
    hunk = Hunk((), other, other)
    above, below = (b"above\n",) * (not starts_file), (b"below",) * (not ends_file)
    chunks = [chunk for chunk in (above, hunk, below) if chunk]
    found = settled_hunks(chunks, b"".join(above + answer + below))
    assert [lines for _, lines in found] == [answer]


@given(st.binary(max_size=40))
def test_any_bytes_split_without_loss(content):
    assert b"".join(split_lines(content)) == b"".join(split_words([content])) == content
    assert is_binary(content) == (b"\0" in content)


@pytest.mark.thorough
def test_a_huge_hunk_is_split_and_declined(cache):
    sides = [tuple(b"%s %d\n" % (s, n) for n in range(20_000)) for s in (b"was", b"we", b"they")]
    partial = PartlyResolved(tuple(three_way(cache, *sides)))
    assert hunks_in(partial.chunks) == [Hunk(*sides)]
    assert not any(partial.applying(rule).is_done for rule in RULES)
