"""A module for each library. A library is imported only with its module."""
