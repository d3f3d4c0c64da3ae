"""What earlier releases left in forks. Add to these literals, but never change one."""

from datetime import UTC, datetime

import pytest

from mirrorbot.sync.stored.body import Record, read_record, with_section
from mirrorbot.sync.stored.markers import Marker, Markers, backup, backup_origin
from tests.support.scene import edited

MARKERS = {
    Marker.SYNCED: "refs/mirrorbot/synced/vendor/1",
    Marker.AFTER: "refs/mirrorbot/after/vendor/1",
    Marker.BEFORE: "refs/mirrorbot/before/vendor/1",
    Marker.SYNCED_BEFORE: "refs/mirrorbot/synced-before/vendor/1",
    Marker.PROPOSED: "refs/mirrorbot/proposed/vendor/1",
    Marker.REPLAYING: "refs/mirrorbot/replaying/vendor/1",
    Marker.PUSHED: "refs/mirrorbot/pushed/vendor/1",
    Marker.ONTO: "refs/mirrorbot/onto/vendor/1",
    Marker.LOST: "refs/mirrorbot/lost/vendor/1",
    Marker.UNDONE: "refs/mirrorbot/undone/vendor/1",
    Marker.STATE: "refs/mirrorbot/state/vendor/1",
    Marker.TARGET: "refs/mirrorbot/target/vendor/1",
    Marker.CARRIED: "refs/mirrorbot/carried/vendor/1",
}
FOLLOWED = "refs/mirrorbot/followed/vendor/1/release%2F1.x"
BACKUP = "refs/mirrorbot/backup/vendor/1/20231114T221320Z-0123456789"
TRACKED_FILE = "# The last upstream commit that mirrorbot synced to this branch.\n{}\n"
BODY = (
    "Above\n<!-- mirrorbot:begin upstream=aaa head=bbb since=1700000000 title=ccc text=ddd "
    "decorated=clean -->\nThe changelog\n\n<!-- mirrorbot:end -->\nBelow"
)


def test_ref_names():
    markers = Markers("vendor/1", {FOLLOWED: "abc"})
    assert {marker: markers.name(marker) for marker in MARKERS} == MARKERS
    assert markers.followed == {"release/1.x": "abc"}
    assert markers.followed_name("release/1.x") == FOLLOWED
    assert backup("vendor/1", "0123456789" * 4, 1_700_000_000).name == BACKUP
    assert backup_origin(BACKUP) == ("vendor/1", datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC))


def test_the_markers_in_a_pull_requests_body():
    record = Record("aaa", "bbb", 1_700_000_000, "ccc", "ddd", "clean")
    assert read_record(BODY) == record
    assert read_record(BODY.replace(" -->", " later=1 -->", 1)) == record
    assert with_section(BODY, record, "The changelog") == BODY


@pytest.mark.parametrize("stored_in", ["refs", "file"])
def test_a_squash_by_an_earlier_release_is_understood(plain_scene, stored_in):
    scene, repo = plain_scene, plain_scene.fork.repo
    files = {"code.txt": edited(l1="first")}
    synced = scene.upstream.commit("Say first", files)
    if stored_in == "file":
        files[".mirrorbot/main"] = TRACKED_FILE.format(synced)
    after = repo.commit(f"Sync\n\nMirrorbot-Upstream: {synced}", files)
    if stored_in == "refs":
        repo.git("fetch", "-q", scene.upstream.name, "main:refs/mirrorbot/synced/main")
        repo.git("update-ref", "refs/mirrorbot/after/main", after)
    scene.upstream.commit("Say second", {"code.txt": edited(l1="second")})
    # Without the trailer, the squash would be the fork's own commit and `auto` would not land.
    assert scene.sync(expect="synced")["new_commits"] == 1


def test_what_a_squash_writes(plain_scene):
    scene, repo = plain_scene, plain_scene.fork.repo
    synced = scene.upstream.commit("Add a parser", {"parser.txt": "1"})
    after = scene.sync("--method", "squash", expect="synced")["after"]
    assert repo.read(".mirrorbot/main") + "\n" == TRACKED_FILE.format(synced)
    last = repo.git("log", "-1", "--format=%ce %b", "main").strip()
    assert last == f"mirrorbot@noreply.invalid Mirrorbot-Upstream: {synced}"
    assert repo.refs() == {
        "refs/heads/main": after,
        "refs/heads/mirrorbot/main": after,
        "refs/mirrorbot/after/main": after,
        "refs/mirrorbot/before/main": scene.root,
        "refs/mirrorbot/followed/main/main": synced,
        "refs/mirrorbot/pushed/main": after,
        "refs/mirrorbot/synced-before/main": scene.root,
        "refs/mirrorbot/synced/main": synced,
    }
