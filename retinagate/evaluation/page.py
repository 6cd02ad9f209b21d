"""The parts of a self-contained HTML page. Every text that goes in is escaped here."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } th, td { text-align: left; padding: .3rem 1.5rem .3rem 0 }
tr { border-bottom: 1px solid #ddd } img { max-width: 100% }
figure { display: inline-block; vertical-align: top; margin: 0 .6rem 1rem 0; width: min-content }
figure img { max-width: none } figcaption { font-size: .8rem; overflow-wrap: anywhere; white-space: pre-line }
"""


def page(title: str, *parts: str) -> bytes:
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>'
    lines = ['<!doctype html><html lang="en">', head, f"<h1>{escape(title)}</h1>", *parts, "</html>"]
    return "\n".join(lines).encode(errors="backslashreplace")


def section(heading: str, note: str, *parts: str) -> str:
    return f"<h2>{escape(heading)}</h2><p>{escape(note)}</p>{''.join(parts)}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return f"<table>{_row('th', headings)}{''.join(_row('td', row) for row in rows)}</table>"


def figure(png: bytes, caption: str) -> str:
    source, text = base64.b64encode(png).decode(), escape(caption)
    image = f'<img alt="{text}" src="data:image/png;base64,{source}">'
    return f"<figure>{image}<figcaption>{text}</figcaption></figure>"


def _row(tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"
