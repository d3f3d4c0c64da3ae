"""What must hold after a soak. Each check returns what is wrong, judged from outside the bot."""

import re
from base64 import b64encode
from collections import Counter
from urllib.parse import quote


def unconverged(fork):
    """The branch, or the proposal that waits for a person, has upstream's files and its own."""
    repo, branch = fork.hosted.repo, "mirrorbot/main" if fork.method == "none" else "main"
    if not repo.tip(branch):
        return [f"{fork.name} has no {branch}"]
    lacking = set(fork.upstream.pushed.values()) - repo.files(branch)
    return [f"{fork.name} lacks {path}" for path in sorted(lacking)]


def lost_commits(fork):
    repo = fork.hosted.repo
    # A forge keeps a pull request's commits by itself, which is no credit to the bot.
    kept, files = repo.commits("--exclude=refs/pull/*", "--all"), repo.files()
    return [
        f"{fork.name} lost {path} ({commit})"
        for commit, path in fork.pushed.items()
        if commit not in kept or path not in files
    ]


def doubled_pulls(fork):
    """Each is for another upstream commit, and one that waits is updated and never replaced."""
    pulls = fork.hosted.pulls()
    is_doubled = (
        len(pulls) > (1 if fork.method == "none" else len(fork.upstream.pushed))
        or len(set(map(_upstream_commit, pulls))) < len(pulls)
        or sum(pull.state == "open" for pull in pulls) > (fork.method == "none")
        or any(pull.state == "closed" and not _landed_unmarked(fork, pull) for pull in pulls)
    )
    listed = ", ".join(f"#{pull.number} {pull.state} {pull.title!r}" for pull in pulls)
    return [f"{fork.name} has {listed}"] if is_doubled else []


def _upstream_commit(pull):
    return re.search(r"mirrorbot:begin .*?\bupstream=(\w+)", pull.body)[1]


def _landed_unmarked(fork, pull):
    """Gitea counts neither a replay's forced push as a merge, nor one whose caller was killed."""
    if fork.host_kind != "gitea" and fork.method != "replay":
        return False
    repo, pushed = fork.hosted.repo, fork.upstream.pushed
    brought = set(list(pushed.values())[: list(pushed).index(_upstream_commit(pull)) + 1])
    steps = repo.commits("--first-parent", "main")
    return any(repo.files(step) & set(pushed.values()) == brought for step in steps)


def digest_gaps(forks, posts):
    """Each commit is described, at most once a track, and each fork's arrivals add up.

    `posts` are a webhook's bodies. One that is sent again has the same id, and counts once.
    """
    described, arrived = Counter(), Counter()
    digests = {digest["id"]: digest for digest in posts}.values()
    for section in (section for digest in digests for section in digest["sections"]):
        track, changelog = section["track"], section["changelog"] or {"areas": [], "folded": []}
        items = [change for area in changelog["areas"] for change in area["changes"]]
        described.update(
            (track, c) for item in items + changelog["folded"] for c in item["commits"]
        )
        for arrival in section["arrivals"]:
            arrived[track, arrival["mirror"]] += arrival["commits"]
    problems = [f"{commit} was told {n} times" for (_, commit), n in described.items() if n > 1]
    problems += [
        f"{notice['mirror']} was reported as {notice['kind']}"
        for digest in digests
        for notice in digest["alerts"]
        if notice["kind"] in ("withdrawn", "gap")
    ]
    expected = {commit for fork in forks for commit in fork.upstream.pushed}
    told = {commit for _, commit in described}
    problems += [f"{commit} was never told" for commit in expected - told]
    problems += [f"{commit} was told, but is not upstream's news" for commit in told - expected]
    for fork in forks:
        count = arrived["proposed" if fork.method == "none" else "merged", fork.name]
        if count != len(fork.upstream.pushed):
            problems.append(f"{fork.name}: {count} of {len(fork.upstream.pushed)} commits told")
    return problems


def leaks(secrets, places):
    """`secrets` are by name, and `places` gives (name, bytes)."""
    forms = {
        form: name
        for name, secret in secrets.items()
        for form in (
            secret.encode(),
            quote(secret, safe="").encode(),
            b64encode(f"x-access-token:{secret}".encode()),
            # Celery's messages are in base64, where a secret may begin at any of three offsets.
            *(b64encode(secret.encode()[skip:])[:-4] for skip in range(3)),
        )
    }
    found = {(forms[form], place) for place, data in places for form in forms if form in data}
    return [f"{name} is in {place}" for name, place in sorted(found)]
