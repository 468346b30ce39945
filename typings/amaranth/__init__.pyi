"""Amaranth ships no types, and those inferred from its source are wrong for signals and views."""

from typing import Any

def __getattr__(name: str) -> Any: ...
