"""Judging agents: `evaluate` for one against fixed opponents, `arena` for several together."""
