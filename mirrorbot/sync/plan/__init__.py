"""Second stage: turns a snapshot into actions with reasons, with no input or output."""
