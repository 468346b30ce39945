"""Shows the steps under way on standard error: live on a terminal, a line each otherwise."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ..toolchain.progress import listening


def showing_progress() -> AbstractContextManager[None]:
    return listening(_Live().step if sys.stderr.isatty() else _line)


@contextmanager
def _line(label: str) -> Iterator[None]:
    sys.stderr.write(f"{label} ...\n")
    yield


class _Live:
    """A spinner for each running step. It is only up while one runs, so output is never mangled."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._display: Any = None

    @contextmanager
    def step(self, label: str) -> Iterator[None]:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        with self._lock:
            if self._display is None:
                text = TextColumn("{task.description}", markup=False)
                columns = (SpinnerColumn(), text, TimeElapsedColumn())
                self._display = Progress(*columns, console=Console(stderr=True), transient=True)
                self._display.start()
            display, began = self._display, time.monotonic()
            task = display.add_task(label, total=None)
        try:
            yield
            done = f"✓ {label} ({time.monotonic() - began:.0f} s)"
            display.console.print(done, markup=False, highlight=False)
        finally:
            with self._lock:
                display.remove_task(task)
                if not display.tasks:
                    display.stop()
                    self._display = None
