"""Builds and reads small histories for the changelog engine's tests."""

from mirrorbot.changelog import read_changelog


def accounted(repo, revisions="main", **options):
    """The changelog of a range, once it is known to hold every commit and no other."""
    changelog = read_changelog(repo.path, revisions, **options)
    expected = repo.commits(*([revisions] if isinstance(revisions, str) else revisions))
    assert {
        sha for item in changelog.changes + changelog.folded for sha in item.commits
    } == expected
    assert changelog.commit_count == len(expected)
    return changelog


def statuses(changelog):
    return sorted((change.title, change.status) for change in changelog.changes)


def titled(changelog, title):
    (change,) = (change for change in changelog.changes if change.title == title)
    return change


def with_id(text, origin_id):
    return f"{text}\n\nPiperOrigin-RevId: {origin_id}\n"


def merge_branch(repo, message, *commits, author="Test Merger <merger@example.invalid>"):
    """Make `(message, files)` commits on a side branch, and merge them into main."""
    tip = repo.tip()
    made = []
    for text, files in commits:
        made.append(repo.commit(text, files, branch="side", parents=made[-1:] or [tip]))
    files = {path: content for _, changed in commits for path, content in changed.items()}
    return repo.commit(message, files, parents=[tip, made[-1]], author=author), made
