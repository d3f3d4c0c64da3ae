"""What classic protection and rulesets demand of one branch on GitHub."""

from functools import cached_property

from mirrorbot.forges.reply import Json
from mirrorbot.forges.repository_api import HIDDEN, RepositoryApi

# Rules that can keep a pull request blocked for a reason that the REST API does not report.
_OPAQUE_RULES = {
    "update": "someone whom a ruleset allows to update the branch",
    "required_deployments": "the deployment that a ruleset requires",
    "required_signatures": "the signed commits that a ruleset requires",
    "code_scanning": "the code scanning that a ruleset requires",
    "workflows": "the workflow that a ruleset requires",
    "pull_request": "the code owner's review or resolved conversations that a ruleset requires",
}


class BranchProtection:
    """One look at a branch. Each further part is requested when it is first needed."""

    def __init__(self, repository: RepositoryApi, name: str) -> None:
        self._repository = repository
        self.name = name
        branch = repository.get(f"/branches/{name}", tolerate=HIDDEN)
        self.tip: str | None = branch["commit"]["sha"] if branch else None
        self.is_protected: bool = not branch or branch["protected"]
        """By either means. A branch that the token may not read counts as protected."""
        self._summary: Json = (branch or {}).get("protection") or {}

    @property
    def required_checks(self) -> tuple[str, ...]:
        names = set(self._classic_checks)
        for rule in self._rules.get("required_status_checks", ()):
            names.update(check["context"] for check in rule["required_status_checks"])
        return tuple(sorted(names))

    @property
    def ruleset_approvals(self) -> int:
        rules = self._rules.get("pull_request", ())
        return max((rule["required_approving_review_count"] for rule in rules), default=0)

    @property
    def required_approvals(self) -> int | None:
        """The number of approvals, or None if classic protection hides its own from this token."""
        if not self.is_protected or (self._rules and not self._summary.get("enabled", True)):
            return self.ruleset_approvals
        if self._classic is None:
            return None
        reviews = self._classic.get("required_pull_request_reviews") or {}
        classic: int = reviews.get("required_approving_review_count", 0)
        return max(
            classic, int(reviews.get("require_code_owner_reviews", 0)), self.ruleset_approvals
        )

    @property
    def is_known_strict(self) -> bool:
        """Whether a head must contain the tip. Without a required check, GitHub ignores that."""
        if any(
            rule["strict_required_status_checks_policy"] and rule["required_status_checks"]
            for rule in self._rules.get("required_status_checks", ())
        ):
            return True
        classic = self._classic if self._classic_checks else None
        return bool(classic and (classic.get("required_status_checks") or {}).get("strict"))

    @property
    def queue_method(self) -> str | None:
        """How a ruleset's merge queue lands: merge, squash or rebase."""
        queues = self._rules.get("merge_queue")
        return str(queues[0]["merge_method"]).lower() if queues else None

    @property
    def opaque_demands(self) -> list[str]:
        return [phrase for rule, phrase in _OPAQUE_RULES.items() if rule in self._rules]

    def is_ahead_of(self, commit: str) -> bool:
        """Whether the branch has commits that `commit` lacks."""
        # Only the first page carries the diff, which can be megabytes.
        path = f"/compare/{commit}...{self.tip or self.name}"
        comparison = self._repository.get(path, tolerate=HIDDEN, per_page=1, page=2)
        return bool(comparison and comparison["ahead_by"])

    @property
    def _classic_checks(self) -> list[str]:
        checks = self._summary.get("required_status_checks") or {}
        return [] if checks.get("enforcement_level") == "off" else list(checks.get("contexts", ()))

    @cached_property
    def _classic(self) -> Json:
        """Classic protection in full, which needs the permission `administration=read`."""
        return self._repository.get(f"/branches/{self.name}/protection", tolerate=HIDDEN)

    @cached_property
    def _rules(self) -> dict[str, list[Json]]:
        """Each kind of active rule, with its parameters from every ruleset that has it."""
        rules: dict[str, list[Json]] = {}
        if self.is_protected:
            for rule in self._repository.pages(f"/rules/branches/{self.name}", tolerate=HIDDEN):
                rules.setdefault(rule["type"], []).append(rule.get("parameters") or {})
        return rules
