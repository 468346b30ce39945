"""Generates the header that puts an extension's intrinsics over its memory-mapped window."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..isa.table import Table
from ..isa.window import SHORT_BITS, SLOT_BITS, Register, Window, sources

__all__ = ["mmio_header"]


def mmio_header(table: Table) -> str:
    """The text of `<name>_mmio.h`, which takes its constants from `<name>.h`."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("mmio.h.j2").render(
        table=table,
        window=Window(table),
        sources=sources,
        Register=Register,
        short_limit=1 << (SHORT_BITS - 1),
        slot_words=1 << SLOT_BITS,
    )
