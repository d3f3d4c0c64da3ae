"""Fifth stage: turns what is known into actions, with no input or output."""
