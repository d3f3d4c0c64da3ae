"""GitHub as an App: installations, their tokens and budgets, and batched questions."""
