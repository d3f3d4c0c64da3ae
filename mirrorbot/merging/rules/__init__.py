"""The built-in rules. Each settles what it understands and declines the rest."""
