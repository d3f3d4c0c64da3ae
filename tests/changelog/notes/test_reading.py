"""Which files hold notes, and what kind of news each entry is."""

import pytest

from mirrorbot.changelog.notes.files import notes_form
from mirrorbot.changelog.notes.fragments import fragment_entries
from mirrorbot.changelog.notes.kinds import kinds_of, says_nothing
from mirrorbot.changelog.notes.markup import difference
from mirrorbot.changelog.notes.sentences import citations, own_project, sentence


def read(entries):
    told = [(sentence(entry.text), entry) for entry in entries]
    return [(text, " ".join(kinds_of(text, e.text, e.headings))) for text, e in told]


@pytest.mark.parametrize(
    ("form", "paths"),
    [
        ("notes", "CHANGELOG.md NEWS Changes CHANGES.rst lid/History.md RELEASE.md UPGRADE-7.0.md"),
        ("notes", "docs/releases/5.1.txt doc/whatsnew/v2.2.0.rst CHANGELOG/CHANGELOG-1.30.md"),
        ("notes", ".changes/v1.2.0.md doc/release/2.0.0-notes.rst docs/release-notes.md"),
        ("fragment", "changelog/7.breaking.rst src/lid/newsfragments/7.removal news/7.bugfix.rst"),
        ("fragment", ".changeset/calm-cats.md releasenotes/notes/lid-1a2b.yaml .changelog/7.txt"),
        ("fragment", "changelog.d/20240531_1200_lid.md .changes/unreleased/Added-20240531-1.yaml"),
        ("fragment", "Misc/NEWS.d/next/Security/2024-05-31-12-00-00.gh-issue-7.aB.rst"),
        ("fragment", "changelog/unreleased/issue-7 changes/7.feature.1.md .chloggen/lid.yaml"),
        ("fragment", ".changeset/quote-template-names.md .changeset/index-fix.md"),
        ("fragment", "releasenotes/notes/drop-example-api-1a2b.yaml docs/changes/io/7.api.rst"),
        ("notes", "packages/db/CHANGELOG.md docs/changelog/index.md"),
        ("notes", "MIGRATION.md lid/MIGRATING-v2.rst docs/migration-guide.md History.rdoc"),
        ("notes", "packages/test/CHANGELOG.md"),
        (None, "test/CHANGELOG.md packages/lid/test/CHANGELOG.md docs/orm/migration.md"),
        (None, ".chloggen/TEMPLATE.yaml .changes/header.tpl.md changelog.d/00-template.md"),
        (None, "changelog/TEMPLATE changelog.d/example-entry.md news/index.md releases/1.x.md"),
        (None, "lid/changelog/model.py changelog/README.rst .changeset/config.json bin/release"),
        (None, "vendor/x/CHANGELOG.md news/our-new-office.md db/changelog/001.yaml src/history.ts"),
        (None, ".github/workflows/release.yml changelog/_template.rst docs/releasing.md"),
    ],
)
def test_files(form, paths):
    assert {path: notes_form(path) for path in paths.split()} == dict.fromkeys(paths.split(), form)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("### Removed\n\n- The lid.", "breaking"),
        ("### ⚠ BREAKING CHANGES\n\n* The lid.", "breaking"),
        ("### Major Changes\n\n- The lid.", "breaking"),
        ("### Non-breaking changes\n\n- The lid.", ""),
        ("* Breaking changes:\n  * The\n    lid.", "breaking"),
        ("**Deprecations**\n\n- The lid.", "deprecation"),
        ("SECURITY:\n\n* The lid.", "security"),
        ("### Security scanner\n\n- The lid.", ""),
        ("Features removed in 2.0\n-------\n\nParts\n~~~~~\n\nThe lid.", "breaking"),
        ("Deprecations and Removals\n---------\n\n- Deprecated the lid.", "deprecation"),
        ("### Deprecations\n\n- The deprecated lid has been removed.", "breaking"),
        ("### Added\n\n```\n# Removed\n```\n<!--\n### Removed\n-->\n- The lid.", "feature"),
        ("- [FEATURE] The lid.", "feature"),
        ("### Changed\n\n- **Breaking:** the lid.", "breaking"),
        ("### Changed\n\n- The minimum supported Go version is now 1.22.", "breaking"),
        ("### Changed\n\n- `boil` no longer accepts ice.", "breaking"),
        ("### Changed\n\n- `boil` is deprecated and will be removed in 3.0.", "deprecation"),
        ("### Changed\n\n- Removed an unused import.", ""),
        ("### Fixed\n\n- `boil` no longer returns early when the lid was removed.", "fix"),
        (
            "### Fixed\n\n- A leak ([advisory](https://x.invalid/GHSA-aaaa-bbbb-cccc)).",
            "security fix",
        ),
        ("Fixed\n-----\n\n- A leak (:cve:`2024-12345`).", "security fix"),
        ("### Dependencies\n\n- Dropped support for Python 3.8.", "breaking"),
        ("### Bug fixes and other changes\n\n- `lid` has been removed.", "breaking"),
        ("### Dependencies\n\n- Kettle now requires Python 3.11.", "breaking"),
        ("### Dependencies\n\n- Bump zlib to 1.3.", "internal"),
        ("### Improvements\n\n- Raised the minimum Go version to 1.22.", "breaking"),
        ("### Added\n\n- A base.\n  - **Breaking:** the cord is gone.", "breaking feature"),
        ("### Added\n\n- A base.\n\n  The cord is now deprecated.", "deprecation feature"),
        ("### Pending removals\n\n- The lid.", "deprecation"),
        ("### Removed\n\n- The lid will be removed in 3.0.", "deprecation"),
        ("=== Removed\n\n* The lid.", "breaking"),
        (".. deprecated:: 2.0\n   The lid.", "deprecation"),
        (".. versionremoved:: 2.0 The lid.", "breaking"),
        (".. warning::\n\n   The lid has been\n   removed.", "breaking"),
        ("> [!WARNING]\n> The lid has been\n> removed.", "breaking"),
        ("- Fix a crash when the lid was removed.", "fix"),
        ("### Documentation\n\n- Removed the old guide.", "internal"),
    ],
)
def test_the_heading_or_else_the_words_give_the_kind(text, kinds):
    old = "Kettle\n======\n\n## 1.0 (2020-01-01)\n\n### Removed\n\n- The cord.\n"
    new = old.replace("## 1.0", f"2.0\n===\n\n{text}\n\n## 1.0")
    assert [found for _, found in read(difference(old, new).added)] == [kinds]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("**BREAKING** The lid is square.", "breaking"),
        ("💥 The lid is square.", "breaking"),
        ("The lid is square. **Breaking change**", "breaking"),
        ("Breaking the seal makes a sound.", ""),
        ("The lid is square. Not a breaking change.", ""),
        ("`kettle`: Deprecate `lid`.", "deprecation"),
        ("kettle/parts.v2: Remove `lid`.", "breaking"),
        ("`security`: Add a lid.", "feature"),
        ("Require Python 3.10 or later.", "breaking"),
        ("Fixed a path traversal vulnerability in the lid.", "security fix"),
        ("Fix a heap buffer overflow in the lid.", "security fix"),
        ("WARNING: Backward-incompatibility! The lid is square.", "breaking"),
        ("Emit a deprecation warning for square lids.", "deprecation"),
        ("Remove a useless assertion.", ""),
        ("Fix the vulnerability report's layout.", "fix"),
    ],
)
def test_marks_and_scopes_in_a_note(text, kinds):
    assert [found for _, found in read(difference("", f"- {text}").added)] == [kinds]


@pytest.mark.thorough
def test_a_placeholder_is_no_note():
    assert all(map(says_nothing, ["_None_", "Nothing yet.", "_No breaking changes._"]))
    assert not says_nothing("None is no longer accepted.")


def test_only_what_changed_in_a_long_file_is_new():
    releases = "".join(f"## 1.{n}\n\n### Removed\n\n- Part {n}.\n\n" for n in range(3000))
    old = f"## Unreleased\n\n- A whistle.\n\n{releases}"
    new = f"## Unreleased\n\n## 2.0\n\n- A whistle.\n- A lid.\n  - It shuts.\n\n{releases}"
    changed = difference(old, new)
    assert (read(changed.added), changed.removed) == ([("A lid.", "")], [])


@pytest.mark.parametrize(
    ("path", "text", "kinds"),
    [
        ("changelog/7.breaking.rst", "The\nlid.\n\nMore.", "breaking"),
        (
            "doc/changelog/unreleased_20/7.rst",
            ".. change::\n    :tags: bug, deprecated\n    :tickets: 7\n\n    The\n    lid.\n",
            "deprecation",
        ),
        ("newsfragments/7.removal", "The lid.", "breaking"),
        ("Misc/NEWS.d/next/Security/2024-05-31.gh-issue-7.aB.rst", "The lid.", "security"),
        (".changeset/a.md", '---\n"a": patch\n"@b/c": major\n---\n\nThe lid.\n', "breaking"),
        (".changeset/a.md", "---\n'a': minor\n---\n\nThe lid.\n", "feature"),
        ("changelog.d/1_a.md", "<!--\n### Removed\n\n- x\n-->\n### Added\n\n- The lid.", "feature"),
        (
            "changelog.d/1_a.rst",
            ".. Added\n.. -----\n..\nRemoved\n-------\n\n- The lid.",
            "breaking",
        ),
        ("releasenotes/notes/a.yaml", "---\nupgrade:\n  - |\n    The\n    lid.\n", "breaking"),
        ("changelogs/fragments/a.yml", "deprecated_features:\n- The lid.", "deprecation"),
        ("changelogs/fragments/a.yml", "major_changes:\n- The lid.", "feature"),
        (".changes/unreleased/a.yaml", "kind: Security\nbody: The lid.\n", "security"),
        (".chloggen/a.yaml", "change_type: breaking\nnote: The lid.\nissues: [7]", "breaking"),
        (".changelog/7.txt", "```release-note:breaking-change\nThe lid.\n```", "breaking"),
        ("change/a.json", '{"type": "major", "comment": "The lid."}', "breaking"),
    ],
)
def test_fragments(path, text, kinds):
    assert read(fragment_entries(path, text)) == [("The lid.", kinds)]


@pytest.mark.parametrize("text", ["a: [", "- 1", "? [a]\n: b", "[" * 5000, "fixes: {a: b}"])
def test_a_malformed_fragment_has_no_notes(text):
    assert fragment_entries("releasenotes/notes/a.yaml", text) == []


@pytest.mark.parametrize(
    ("text", "shown", "numbers"),
    [
        ("**Add** a [lid](https://x.invalid) (#7 and #8 by @a)", "Add a lid", [7, 8]),
        (
            "`#7 <https://x.invalid/issues/7>`_: Add :func:`~k.lid`, ``x``.",
            "Add `k.lid`, `x`.",
            [7],
        ),
        ("Mend {func}`lid` ({gh-issue}`#7`).", "Mend `lid`.", [7]),
        ("Mend a leak introduced in #3. #7", "Mend a leak introduced in #3.", [7]),
        ("Mend a leak ([#7], [#8])", "Mend a leak", [7, 8]),
        ("As in other/project#7", "As in other/project#7", []),
    ],
)
def test_a_note_loses_its_markup_and_gives_its_numbers(text, shown, numbers):
    assert (sentence(text), citations(text)[0]) == (shown, numbers)


def test_change_directives_are_notes_of_their_release():
    text = (
        "2.0 Changelog\n=============\n\n"
        ".. changelog::\n    :version: 2.0.1\n    :released: May 31, 2024\n\n"
        "    .. change::\n        :tags: parts, removed\n        :tickets: 7, 8\n\n"
        "        :class:`Lid` is\n        gone.\n\n"
        "        .. seealso::\n\n            The base.\n\n"
        "    .. change::\n        :tags: parts\n\n        A longer cord.\n\n"
        ".. A comment.\n"
    )
    added = difference("", text).added
    assert read(added) == [("`Lid` is gone.", "breaking"), ("A longer cord.", "")]
    assert (added[0].release, citations(added[0].text)[0]) == ("2.0.1 May 31, 2024", [7, 8])


def test_a_line_break_ends_the_sentence():
    added = difference("", "- Add a lid (#7)\\\n  It shuts.").added
    assert read(added) == [("Add a lid", "feature")]


def test_a_label_ends_the_list_before_it_where_everything_is_indented():
    text = "    Removed:\n\n    * The lid.\n\n      For good.\n\n    Added:\n\n    * A base.\n"
    assert read(difference("", text).added) == [("The lid.", "breaking"), ("A base.", "feature")]


def test_the_links_show_whose_notes_they_are():
    plain, address = ["A lid. #5"] * 30, "https://x.invalid/k/kettle/issues/7"
    assert own_project([*plain, f"`#7 <{address}>`_: A base."]) == "kettle"
    assert own_project([f"A base, in {address}"] * 2) == "kettle"
    assert own_project([*plain, *[f"As in {address}"] * 2]) is None
