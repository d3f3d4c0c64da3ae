"""Decides, without git, whether a mirror has nothing new. When in doubt, it gets a full run.

A fingerprint stands for refs and settings with which another run would repeat the last one's report
and write nothing. It is worked out from what the run itself saw and did, so a person who acts
during or after the run always spoils it.
"""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version

from mirrorbot.fleet.mirror_refs import BranchRefs, MirrorRefs
from mirrorbot.results import Cause, Outcome, SyncResult
from mirrorbot.settings.model import Config, Mirror
from mirrorbot.sync.describe.sentences import has_everything
from mirrorbot.sync.outcomes import blank_result

# The others depend on checks, reviews, protection, credentials or the time.
_LASTING = (
    Outcome.UP_TO_DATE,
    Outcome.SYNCED,
    Outcome.PROPOSED,
    Outcome.CONFLICT,
    Outcome.SKIPPED,
)


class Fingerprints:
    def __init__(self, config: Config) -> None:
        files = sorted(config.templates.glob("proposal*")) if config.templates else []
        templates = [(file.name, file.read_bytes()) for file in files if file.is_file()]
        self._wording = sha256(repr((version("mirrorbot"), templates)).encode()).hexdigest()

    def of(self, mirror: Mirror, refs: MirrorRefs) -> str:
        settings = mirror.model_dump_json(exclude={"schedule", "stale_after"})
        return sha256(repr((self._wording, settings, refs)).encode()).hexdigest()

    def after(self, mirror: Mirror, refs: MirrorRefs, results: Sequence[SyncResult]) -> str | None:
        """Fingerprint what a run left, from the `refs` before it. None if it may not last."""
        by_branch = {result.branch: result for result in results}
        # Whether a branch may be pruned rests on more than these refs.
        for branch, _ in () if mirror.prune else refs.unpaired:
            if branch in by_branch and by_branch[branch].cause is Cause.UPSTREAM_BRANCH_DELETED:
                del by_branch[branch]
        if by_branch.keys() != {seen.branch for seen in refs.branches}:
            return None
        branches = [_after_run(by_branch[seen.branch], seen, mirror) for seen in refs.branches]
        if None in branches or any(ours is None for _, _, ours in refs.tags):
            return None
        return self.of(mirror, refs._replace(branches=tuple(filter(None, branches))))


def _after_run(result: SyncResult, seen: BranchRefs, mirror: Mirror) -> BranchRefs | None:
    paused = result.outcome is Outcome.HELD and seen.paused and not result.actions
    has_loose_ends = bool(result.actions and result.warnings)
    # With `to: last-clean`, a conflict comes next.
    has_more = result.outcome is Outcome.SYNCED and bool(result.behind)
    # A proposal that stays put follows upstream once its checks end or its review is dismissed.
    has_more |= bool(result.retry_at) or (result.behind or 0) > result.new_commits
    saw_another_tip = not mirror.to and result.upstream_commit not in (None, seen.upstream_tip)
    if not (paused or result.outcome in _LASTING) or has_loose_ends or has_more or saw_another_tip:
        return None
    is_over = result.actions and result.outcome in (Outcome.SYNCED, Outcome.UP_TO_DATE)
    return seen._replace(
        tip=result.after,
        proposal=result.proposal_commit,
        pull_request=None if is_over else result.pull_request,
        paused=paused,
    )


def repeated(last: SyncResult) -> SyncResult:
    """What a run would report if nothing had changed since this one."""
    result = replace(last, before=last.after, merged_before=last.merged_after, actions=())
    if last.landed:
        result = replace(
            result,
            reason=last.reason.removeprefix(last.news).strip(),
            news="",
            landed_commits=0,
            landed_pull_request=None,
            landed_pull_request_url=None,
            backup_ref=None,
            dropped=(),
        )
    if last.actions and last.outcome in (Outcome.SYNCED, Outcome.UP_TO_DATE):
        return replace(
            result,
            outcome=Outcome.UP_TO_DATE,
            reason=has_everything(last.branch or "", last.upstream_commit or ""),
            new_commits=0,
            pull_request=None,
            pull_request_url=None,
            conflicts=(),
            at_risk=(),
            patches=(),
            last_clean_commit=None,
            taken=(),
            kept_paths=(),
        )
    return result


def exact_copy(mirror: Mirror, refs: MirrorRefs) -> list[SyncResult]:
    """Return `up-to-date` results if the fork is an exact copy, which needs no stored state."""
    has_its_tags = all(theirs == ours for _, theirs, ours in refs.tags)
    is_a_copy = all(b.tip == b.upstream_tip and b.pull_request is None for b in refs.branches)
    lacks_a_match = mirror.tags and not refs.tags
    needs_a_run = mirror.to or mirror.releases or refs.may_be_forbidden or refs.unpaired
    if needs_a_run or lacks_a_match or not (has_its_tags and is_a_copy):
        return []
    blank = blank_result(mirror, dry_run=False)
    return [
        replace(
            blank,
            outcome=Outcome.UP_TO_DATE,
            reason=has_everything(seen.branch, seen.upstream_tip),
            branch=seen.branch,
            upstream=refs.upstream,
            upstream_branch=seen.upstream_branch,
            upstream_web_url=refs.upstream_web_url,
            before=seen.tip,
            after=seen.tip,
            upstream_commit=seen.tip,
            merged_before=(seen.upstream_tip,),
            merged_after=(seen.upstream_tip,),
            behind=0,
            warnings=mirror.warnings,
            proposal_commit=seen.proposal,
        )
        for seen in refs.branches
    ]
