"""The PettingZoo forms, and the pieces that every environment shares."""
