"""The changelog as JSON: always complete, and made without templates."""

from dataclasses import asdict
from typing import Any

from mirrorbot.changelog.model import Change, Changelog

SCHEMA = 1


def changelog_to_json(changelog: Changelog) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "commit_count": changelog.commit_count,
        "summary": changelog.summary,
        "unread_notes": changelog.unread_notes,
        "highlights": [
            {
                "reason": highlight.reason,
                "title": highlight.title,
                "commits": highlight.commits,
                "detail": highlight.detail,
                "area": highlight.area,
                "pull_request": highlight.pull_request,
                "pull_request_url": highlight.pull_request_url,
            }
            for highlight in changelog.highlights
        ],
        "areas": [
            {"name": area.name, "muted": area.muted, "changes": list(map(_change, area.changes))}
            for area in changelog.areas
        ],
        "folded": [
            {
                "reason": group.reason,
                "title": group.title,
                "commits": group.commits,
                "origin_ids": group.origin_ids,
            }
            for group in changelog.folded
        ],
    }


def _change(change: Change) -> dict[str, Any]:
    return {
        "title": change.title,
        "commits": change.commits,
        "origin_ids": change.origin_ids,
        "author": change.author,
        "pull_request": change.pull_request,
        "pull_request_url": change.pull_request_url,
        "kind": change.kind,
        "tags": change.tags,
        "paths": change.paths,
        "status": change.status,
        "touches_fork": change.touches_fork,
        "release_note": change.release_note,
        "notes": list(map(asdict, change.notes)),
        "files_added": change.files_added,
        "files_deleted": change.files_deleted,
        "files_modified": change.files_modified,
    }
