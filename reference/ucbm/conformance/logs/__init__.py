"""Saved runs: reading them as people save them, and writing the golden cases as CSV."""
