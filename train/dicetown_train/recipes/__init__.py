"""Everything that a training run depends on, and the files that say it."""
