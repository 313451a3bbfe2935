"""A small table with a title and notes, for a terminal or a notebook. Whatever its cells hold stays text."""

import re
from collections.abc import Sequence
from datetime import datetime, time
from html import escape
from typing import NamedTuple

# Control codes, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")

_LONGEST_CELL = 24


class Sheet(NamedTuple):
    title: str
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    notes: Sequence[str]

    def text(self) -> str:
        grid = [list(map(printable, line)) for line in (self.header, *self.lines)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        aligned = ["  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)) for line in grid]
        return "\n".join([printable(self.title), *aligned, *map(printable, self.notes)])

    def html(self) -> str:
        def tagged(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

        body = "".join(f"<tr>{tagged('td', line)}</tr>" for line in self.lines)
        table = f"<table><thead><tr>{tagged('th', self.header)}</tr></thead><tbody>{body}</tbody></table>"
        # The classes keep a notebook from reading a pair of dollar signs as mathematics.
        content = tagged("b", [self.title]) + table + tagged("p", self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def printable(text: str) -> str:
    """The text with whatever a terminal would obey spelt out instead."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1e5 <= abs(cell) < 1e16 else f"{cell:.5g}"
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    text = "missing" if cell is None else str(cell)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."
