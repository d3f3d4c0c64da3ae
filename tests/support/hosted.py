"""What a test can do to a repository on any host."""

from typing import NamedTuple


class PullView(NamedTuple):
    number: int
    state: str
    """open, closed or merged."""
    title: str
    body: str
    head: str
    base: str
    draft: bool
    locked: bool
    labels: list
    assignees: list
    reviewers: list


class Hosted:
    """Has `name` (for the command line), `url` (for git) and `repo` (a Repo to read it through).

    Every host offers `protect(branch, checks=, reviews=, strict=, signed=)` and `pulls()`, oldest
    first. Forges add `edit_pull(number, title=, body=, state=)`, `label_pull`, `review_pull` (of
    the current head), `merge_pull(number, method)` and `set_status(commit, name, state)`, and know
    the people `maintainer` and `reviewer`.
    """

    def commit(self, message, files=None, *, branch="main", **options):
        """A person pushes a commit; takes what `Repo.commit` does."""
        commit = self.repo.commit(message, files, branch=branch, **options)
        self._publish(branch, commit)
        return commit

    def tag(self, name, commit):
        self.repo.git("tag", name, commit)

    def push(self, source, revision="main", branch="main"):
        """A person sets a branch, by force if need be, to a revision of the Repo `source`."""
        commit, repo = source.git("rev-parse", f"{revision}^{{commit}}"), self.repo
        repo.git("fetch", "-q", "--no-tags", str(source), f"+{commit}:refs/heads/{branch}")
        self._publish(branch, commit)
        return commit

    def tip(self, branch="main"):
        return self.repo.tip(branch)

    def close_pull(self, number):
        self.edit_pull(number, state="closed")

    def _publish(self, branch, commit):
        """Nothing to do where `repo` is the host's own storage."""
