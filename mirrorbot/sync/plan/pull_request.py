"""Plans the writes to a proposal's pull request."""

from dataclasses import dataclass, replace

from mirrorbot.forges.protocol import PullRequest
from mirrorbot.settings.owners import owners_of
from mirrorbot.sync.plan.actions import Action, Decorate, EditPullRequest, OpenPullRequest
from mirrorbot.sync.plan.sync import Sync
from mirrorbot.sync.stored.body import Record, digest, read_record, text_in, with_section

_CLOCKS_DIFFER_BY = 60


@dataclass(frozen=True)
class Status:
    """What the pull request says that it is waiting for."""

    text: str
    waits: str
    since: int


def plan_opening(sync: Sync, status: Status | None = None) -> tuple[Action, ...]:
    fork_branch, texts = sync.seen.fork_branch, sync.description.pull_request
    if fork_branch.open_pull_request or not texts:
        return ()
    title, text = texts
    record = _record(sync, Record(), title, text)
    record = _with_status(record, status) if status else record
    body = with_section("", record, text, status.text if status else "")
    return (
        OpenPullRequest(
            "open a pull request",
            fork_branch.proposal,
            fork_branch.name,
            title,
            body,
            sync.seen.mirror.draft,
            fork_branch.tip,
            tip_is_fresh=fork_branch.proposal_tip != sync.candidate.commit,
        ),
    )


def plan_update(
    sync: Sync, pull_request: PullRequest | None, status: Status | None
) -> tuple[Action, ...]:
    """Bring the text, labels and reviewers up to date. With no `status` it is about to land."""
    if not (pull_request and sync.description.pull_request):
        return ()
    title, text = sync.description.pull_request
    known = read_record(pull_request.body)
    record = _record(sync, known, title, text)
    decoration = _decoration(sync, pull_request, known)
    if decoration:
        # Recorded only once it is done, so that a crash cannot skip it.
        record = replace(record, decorated=_decoration_state(sync), owners=_owners_digest(sync))
    if status:
        record = _with_status(record, status)
    elif not decoration and (known.head, known.upstream) == (record.head, record.upstream):
        return ()
    else:
        record = replace(record, status="")
    if record == known:
        return ()
    if known.title and known.title != digest(pull_request.title):
        title = pull_request.title
    body = with_section(pull_request.body, record, text, status.text if status else "")
    edit = EditPullRequest("update the pull request", pull_request, title, body)
    return (decoration, edit) if decoration else (edit,)


def plan_status(pull_request: PullRequest | None, status: Status) -> tuple[Action, ...]:
    """Say what a pull request is waiting for, and leave the rest of its text as it is."""
    known = read_record(pull_request.body if pull_request else "")
    record = _with_status(known, status)
    if not (pull_request and known.head) or record == known:
        return ()
    body = with_section(pull_request.body, record, text_in(pull_request.body), status.text)
    return (EditPullRequest("update the pull request", pull_request, pull_request.title, body),)


def _record(sync: Sync, known: Record, title: str, text: str) -> Record:
    head = sync.candidate.commit
    # A time in the future was written before the clock was put back.
    if known.head != head or not 0 < known.since <= sync.seen.now + _CLOCKS_DIFFER_BY:
        known = replace(known, head=head, since=int(sync.seen.now), waits="", waited=0)
    return replace(known, upstream=sync.build.range.target, title=digest(title), text=digest(text))


def _with_status(record: Record, status: Status) -> Record:
    if not (status.text or record.status):
        return record
    waited = status.since if status.waits != "other" and status.since != record.since else 0
    return replace(
        record, status=status.text and digest(status.text), waits=status.waits, waited=waited
    )


def _decoration_state(sync: Sync) -> str:
    return "conflict" if sync.candidate.conflicts else "clean"


def _owners(sync: Sync) -> tuple[str, ...]:
    """List the reviewers who look after the paths that are in trouble."""
    findings, search = sync.description.findings, sync.state.search
    paths = [path for each in findings.conflicts for path in (each.path, *each.earlier_paths)]
    paths += [each.path for each in findings.at_risk]
    paths += search.first_bad.paths if search and search.first_bad else ()
    owners = owners_of(sync.seen.mirror, paths)
    return (*dict.fromkeys(name for owner in owners for name in owner.reviewers),)


def _owners_digest(sync: Sync) -> str:
    return digest(" ".join(owners)) if (owners := _owners(sync)) else ""


def _decoration(sync: Sync, pull_request: PullRequest, known: Record) -> Decorate | None:
    mirror, says = sync.seen.mirror, "set the pull request's labels and reviewers"
    conflict_labels = (mirror.conflict_label,) if mirror.conflict_label else ()
    nothing = wanted = Decorate(says, pull_request)
    if not known.decorated:
        wanted = Decorate(
            says, pull_request, mirror.labels, (), mirror.assignees, mirror.reviewers, mirror.lock
        )
    if sync.candidate.conflicts and known.decorated != "conflict":
        reviewers = wanted.reviewers + mirror.conflict_reviewers
        wanted = replace(wanted, labels=wanted.labels + conflict_labels, reviewers=reviewers)
    elif not sync.candidate.conflicts and known.decorated == "conflict":
        wanted = replace(wanted, remove_labels=conflict_labels)
    if known.owners != _owners_digest(sync):
        wanted = replace(wanted, reviewers=(*dict.fromkeys(wanted.reviewers + _owners(sync)),))
    return None if wanted == nothing else wanted
