"""The verdicts of `verify` and of resolvers' commands: asking for, making and keeping them."""
