"""Reading one commit message at a time: its ids, title, batch entries and what it undoes."""
