"""Implementations under test: processes behind the line protocol, and Python objects."""
