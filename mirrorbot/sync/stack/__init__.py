"""The fork's patches, judged by their content: which it carries, and what became of each."""
