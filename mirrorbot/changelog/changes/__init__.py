"""From drafts to changes: one for each pull request and origin id, with routine work folded."""
