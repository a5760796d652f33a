"""Phase II: a file for each location."""
