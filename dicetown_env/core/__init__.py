"""The rules of Dice Town, in Python that Numba compiles. Start reading at `rounds.py`."""
