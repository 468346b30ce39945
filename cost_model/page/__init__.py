"""`report.html`: one self-contained page, drawn from `report.json` and nothing else."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from . import charts

__all__ = ["render_page"]


def render_page(report: dict[str, Any]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["whole"] = lambda number: f"{number:,.0f}"
    templates.filters["fixed"] = lambda number, places=2: f"{number:,.{places}f}"
    drawn = {name: Markup(svg) for name, svg in charts.draw(report).items()}
    return templates.get_template("page.html.j2").render(charts=drawn, **report)
