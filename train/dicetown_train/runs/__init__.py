"""Training in a folder: evaluations, checkpoints, resuming and sweeps."""


class _Default(int):
    """Unlike a plain number, this is never the very object that a caller gives."""


# A sweep's defaults. A resumed one tells them, by `is`, from the same values given on purpose.
SEEDS, GAMES = tuple(range(3)), _Default(2000)
