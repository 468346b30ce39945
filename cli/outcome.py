"""What a command has to say, in both of its forms."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    data: dict[str, Any]
    """Printed with `--json`."""
    text: str
    """Printed otherwise."""
    ok: bool = True
    """False if the thing that was checked or run failed: the exit code is then 1."""
