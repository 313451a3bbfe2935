"""What the user is told, on standard error: notes, progress, and the one message about bad input."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from voisin.models.display import printable


class BadInput(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def quoted(text: str, most: int = 40) -> str:
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def listed(texts: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def progress(task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar for as long as the task lasts, if a terminal is watching. Yields the function to advance it."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(task, total=total)
        yield lambda done: bars.advance(bar, done)
