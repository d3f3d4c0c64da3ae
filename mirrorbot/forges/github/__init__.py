"""GitHub and GitHub Enterprise Server, through PyGithub."""
