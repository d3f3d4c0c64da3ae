"""GitHub's three merge buttons, on real commits."""

import os

from tests.fakes.github.rules import GREEN, unmet, workflow_refusal
from tests.fakes.github.state import Protection
from tests.fakes.github.wire import Refusal

MOST_REBASED = 100
_FORBIDDEN = {"merge": "Merge commits", "squash": "Squash merges", "rebase": "Rebase merges"}


def merged_tree(repository, ours, theirs):
    return repository.try_git("merge-tree", "--write-tree", "--no-messages", ours, theirs)


def mergeable_state(repository, pull):
    if pull.computing or pull.state != "open":
        return "unknown"
    if not merged_tree(repository, pull.base_commit, pull.head_commit):
        return "dirty"
    protection = repository.protections.get(pull.base, Protection())
    # Whatever else is missing hides that the head is behind.
    if protection.queue or unmet(repository, protection, pull.head_commit, pull, pull.base_commit):
        return "blocked"
    if _is_behind(repository, protection, pull):
        return "behind"
    green = all(result in GREEN for result in repository.results(pull.head_commit).values())
    return "clean" if green else "unstable"


def check_merge(repository, pull, token, method, expected_head):
    """Raises what GitHub answers when this token may not press the button now."""
    if expected_head not in (None, pull.head_commit) or (
        pull.state == "open" and pull.head_commit != pull.source.tip(pull.head)
    ):
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if pull.state == "open" and pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    # A merge does not wait for the background job.
    if pull.state != "open" or not merged_tree(repository, pull.base_commit, pull.head_commit):
        raise Refusal(405, "Pull Request is not mergeable")
    protection = repository.protections.get(pull.base, Protection())
    if protection.exempts(token):
        protection = Protection()
    if method not in repository.merge_methods or (protection.linear and method == "merge"):
        raise Refusal(405, f"{_FORBIDDEN[method]} are not allowed on this repository.")
    if _is_behind(repository, protection, pull):
        raise Refusal(405, f'Required status check "{protection.checks[0]}" is expected.')
    if reason := unmet(repository, protection, pull.head_commit, pull, pull.base_commit):
        raise Refusal(405, reason)
    if not token.may("workflows=write"):
        base = pull.base_commit
        tree = merged_tree(repository, base, pull.head_commit)
        if reason := workflow_refusal(repository, token, base, tree, exempt_known=False):
            raise Refusal(403, reason)


def merge(repository, pull, method="merge", title=None, message=None):
    """Lands it with no questions asked, as an administrator can."""
    repository.settle()
    assert pull.state == "open", f"#{pull.number} is {pull.state}"
    base, head = repository.tip(pull.base), pull.head_commit
    if method == "rebase":
        tip = _rebase(repository, base, head)
    else:
        tree = merged_tree(repository, base, head)
        assert tree, f"#{pull.number} has conflicts"
        default = f"Merge pull request #{pull.number} from {pull.source.owner}/{pull.head}"
        title = title or (default if method == "merge" else f"{pull.title} (#{pull.number})")
        parents = [base, head] if method == "merge" else [base]
        tip = _commit(repository, tree, parents, f"{title}\n\n{message or ''}".strip())
    repository.repo.git("update-ref", f"refs/heads/{pull.base}", tip, base)
    pull.state, pull.merge_commit, pull.queued = "merged", tip, False
    return tip


def _is_behind(repository, protection, pull):
    strict = protection.strict and protection.checks
    return strict and not repository.contains(pull.head_commit, pull.base_commit)


def _rebase(repository, base, head):
    git = repository.repo.git
    commits = git("rev-list", "--reverse", "--topo-order", "--no-merges", f"{base}..{head}").split()
    if len(commits) > MOST_REBASED:
        raise Refusal(405, "This branch can't be rebased")
    for commit in commits:
        # Git 2.39 takes no explicit merge base, so our side is grafted onto the commit's parent.
        ours = _commit(repository, f"{base}^{{tree}}", [f"{commit}^"], "graft")
        if not (tree := merged_tree(repository, ours, commit)):
            raise Refusal(405, "This branch can't be rebased")
        *author, message = git("log", "-1", "--format=%an%n%ae%n%aI%n%B", commit).split("\n", 3)
        base = _commit(repository, tree, [base], message, author)
    return base


def _commit(repository, tree, parents, message, author=("Test Author", "author@example.invalid")):
    env = os.environ | {"GIT_COMMITTER_NAME": "GitHub", "GIT_COMMITTER_EMAIL": "noreply@github.com"}
    names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
    env.update(zip(names, author, strict=False))
    flags = [word for parent in parents for word in ("-p", parent)]
    return repository.try_git("commit-tree", tree, *flags, env=env, stdin=f"{message}\n".encode())
