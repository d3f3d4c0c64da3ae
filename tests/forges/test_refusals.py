"""What each forge's words for a refused merge come to. No server is involved."""

import re

import pytest
import responses

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited, ShutOut, TryLater
from mirrorbot.forges.api import Forbidden
from mirrorbot.forges.gitea.api import GiteaApi
from mirrorbot.forges.gitea.forge import GiteaForge
from mirrorbot.forges.github.api import GitHubApi
from mirrorbot.forges.github.forge import GitHubForge
from mirrorbot.forges.protocol import Outdated, PullRequest
from mirrorbot.forges.sites import make_site

HEAD = "a" * 40
PULL = PullRequest(1, "https://forge.invalid/acme/project/pull/1", "open", "Sync", "", HEAD)
READS = {
    "/branches/main": {"commit": {"sha": "b" * 40}, "protected": False},
    "/compare/": {"total_commits": 1},
    "/pulls/1": {
        "number": 1,
        "html_url": PULL.url,
        "title": PULL.title,
        "state": "open",
        "merged": False,
        "mergeable": True,
        "head": {"sha": HEAD},
    },
}
WORKFLOW_TIMEOUT = (
    "Unable to determine if workflow can be created or updated due to timeout; "
    "`workflows` scope may be required."
)
GITHUB = [
    (405, 'Required status check "build" is queued.', TryLater, "next run"),
    (405, "2 of 3 required status checks are in progress.", TryLater, "next run"),
    (405, "Base branch was modified. Review and try the merge again.", TryLater, "main moved"),
    (409, "Head branch was modified. Review and try the merge again.", TryLater, "proposal moved"),
    (409, "Head branch is out of date", Outdated, "up to date with main"),
    (405, "Pull Request is not mergeable", TryLater, "mergeable yet"),
    (405, "Merge commits are not allowed on this repository.", NeedsPerson, "another method"),
    (403, WORKFLOW_TIMEOUT, TryLater, "tries again"),
    (403, "Resource not accessible by integration", Forbidden, "contents=write"),
    (403, "Resource protected by organization SAML enforcement", ShutOut, "policy"),
    (403, "You have exceeded a secondary rate limit.", RateLimited, "rate limit"),
    (422, "was submitted too quickly", RateLimited, "rate limit"),
    (403, "Repository was archived so is read-only.", NeedsPerson, "Unarchive"),
]
GITEA = [
    (405, "The head branch is behind the base branch", Outdated, "up to date with main"),
    (405, "Does not have enough approvals", NeedsPerson, "enough approvals"),
    (409, "head out of date", TryLater, "proposal moved"),
    (401, "user does not exist", MirrorbotError, "rejected the token"),
]
KINDS = {"github": (GitHubApi, GitHubForge), "gitea": (GiteaApi, GiteaForge)}


@pytest.mark.parametrize(
    ("kind", "status", "message", "error_class", "words"),
    [*(("github", *row) for row in GITHUB), *(("gitea", *row) for row in GITEA)],
)
def test_a_refused_merge(kind, status, message, error_class, words):
    api_class, forge_class = KINDS[kind]
    api = api_class(make_site(kind, "https://forge.invalid"), lambda: "token")
    with responses.RequestsMock(assert_all_requests_are_fired=False) as server:
        for path, data in READS.items():
            server.get(re.compile(f".*{path}"), json=data)
        for verb in ("PUT", "POST"):
            server.add(verb, re.compile(".*/merge$"), json={"message": message}, status=status)
        with pytest.raises(MirrorbotError, match=words) as raised:
            forge_class(api, "acme/project").land(PULL, HEAD, "main", "merge", "Sync", "")
    assert type(raised.value) is error_class
