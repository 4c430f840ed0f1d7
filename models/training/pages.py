"""Results as one HTML file, with its plots inside."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from ...core.outputs import written_whole

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{{ title }}</title>
<style>
  body { font: 15px/1.4 system-ui, sans-serif; color: #14202b; max-width: 1000px; margin: 24px auto; padding: 0 16px; }
  table { border-collapse: collapse; } img { max-width: 100%; } .caveat { background: #ffe9a8; padding: 6px 10px; }
  th, td { border-bottom: 1px solid #c3ccd4; padding: 3px 16px 3px 0; text-align: left; }
</style>
<h1>{{ title }}</h1>
{% for caveat in caveats %}<p class="caveat">{{ caveat }}</p>{% endfor %}
{% for section in sections %}<h2>{{ section.title }}</h2>
{% if section.rows %}<table>{% for row in section.rows %}{% set tag = "th" if loop.first else "td" %}
<tr>{% for cell in row %}<{{ tag }}>{{ shown(cell) }}</{{ tag }}>{% endfor %}</tr>{% endfor %}</table>{% endif %}
{% if section.figure %}<img src="{{ source(section.figure) }}" alt="{{ section.title }}">{% endif %}
{% endfor %}</html>
"""
SIMULATED = "These results rest on simulated data."
OPTIMISTIC = "Optimistic: the test pixels were drawn at random from among the training ones."


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Sequence[object]] = ()
    """The first is the heading."""
    figure: Figure | None = None


def plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")


def _shown(cell: object) -> object:
    return "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else cell


def _source(figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="png", dpi=90)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def write_page(path: Path, title: str, caveats: Sequence[str], sections: Sequence[Section]) -> None:
    page = jinja2.Environment(autoescape=True).from_string(_PAGE)
    with written_whole(path) as partial:
        partial.write_text(
            page.render(title=title, caveats=caveats, sections=sections, shown=_shown, source=_source), "utf-8"
        )
