"""The compiled parts of search. The compile cache is keyed by folder, so they have their own."""
