"""The version of the installed package, which every report states."""

from functools import cache
lazy from importlib.metadata import version


@cache
def get_version() -> str:
    """Return the version of ucbm."""
    return version("ucbm")
