"""What protection and the `workflows` permission allow, for pushes, ref updates and merges."""

GREEN = ("success", "neutral", "skipped")
ALLOW_LIST = "The organization has an IP allow list enabled, and your address is not permitted."


def unmet(repository, protection, commit, pull, base, env=None):
    """GitHub's words for the first requirement that this commit does not meet."""
    stances = dict(each[:2] for each in pull.reviews if each[1] != "COMMENTED") if pull else {}
    if protection.signed and _brings_unsigned(repository, commit, base, env):
        return "Commits must have verified signatures."
    if protection.reviews and not pull:
        return "Changes must be made through a pull request."
    approvals = sum(stance == "APPROVED" for stance in stances.values())
    if protection.reviews and (
        approvals < protection.reviews or "CHANGES_REQUESTED" in stances.values()
    ):
        return (
            f"At least {protection.reviews} approving review is required "
            "by reviewers with write access."
        )
    results = repository.results(commit)
    for name in protection.checks:
        if results.get(name) not in GREEN:
            state = "failing" if results.get(name) in ("failure", "error") else "expected"
            return f'Required status check "{name}" is {state}.'
    return None


def _brings_unsigned(repository, commit, base, env):
    commits = repository.try_git("rev-list", "--header", commit, f"^{base}", env=env).split("\0")
    return any("\ngpgsig " not in each.partition("\n\n")[0] for each in commits if each)


def protection_refusal(repository, token, ref, old, new, env=None):
    """Why a ref may not be set directly. `old` is None when creating and `new` when deleting."""
    branch = ref.removeprefix("refs/heads/")
    protection = repository.protections.get(branch)
    if not protection or not old:
        return None
    if not new:
        return "Cannot delete this branch"
    if not protection.force_pushes and not repository.contains(new, old, env):
        return "Cannot force-push to this branch"
    if protection.exempts(token):
        return None
    if protection.queue:
        return "Changes must be made through the merge queue"
    if protection.linear and repository.try_git("rev-list", "--merges", new, f"^{old}", env=env):
        return "This branch must not contain merge commits."
    proposals = (p for p in repository.pulls if (p.base, p.state) == (branch, "open"))
    pull = next((p for p in proposals if p.head_commit == new), None)
    return unmet(repository, protection, new, pull, old, env)


def workflow_refusal(repository, token, old, new, env=None, *, exempt_known=True):
    """A workflow file is exempt when another branch already has the same one."""
    if not new or token.may("workflows=write"):
        return None

    def workflows(commit):
        listing = repository.try_git("ls-tree", "-r", commit, ".github/workflows/", env=env)
        return set((listing or "").splitlines())

    branches = [tip for ref, tip in repository.refs().items() if ref.startswith("refs/heads/")]
    known = branches if exempt_known else [old]
    if changed := workflows(new).difference(*map(workflows, known)):
        path = min(line.partition("\t")[2] for line in changed)
        return (
            f"refusing to allow a GitHub App to create or update workflow `{path}` "
            "without `workflows` permission"
        )
    return None
