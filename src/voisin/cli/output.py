"""A sheet's rows with their predictions: to a file, to a pipe, or as a table on a terminal."""

import csv
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin.cli.console import BadInput, counted, say
from voisin.models.display import printable

# Cells turned into Python objects at a time.
_BATCH_CELLS = 1 << 18

_WIDEST_CELL = 30
_GUTTER = "  "


class Field(NamedTuple):
    """A column to write: its name, its distinct cells, and each row's position among them."""

    name: str
    texts: Sequence[str]
    codes: Array


def numbers(name: str, values: Floats, path: Path | None) -> Field:
    """Six digits for a reader; otherwise twelve, which is all but the rounding error of an average."""
    digits = 6 if path is None and sys.stdout.isatty() else 12
    texts = [repr(float(f"{value:.{digits}g}")).removesuffix(".0") for value in values.tolist()]
    return Field(name, texts, np.arange(len(texts)))


def check_destination(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse before the work what could not be written after it."""
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".json", ".npy", ".gz", ".zip"):
        raise BadInput(f"cannot write {path}: the output is CSV, so give it a name that ends in .csv.")
    try:
        if path.is_file() and any(path.samefile(source) for source in inputs):
            raise BadInput(f"{path} is one of the inputs; write the predictions to another file.")
        if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise BadInput(f"cannot write {path}: it is read-only, or its folder does not exist.")
    except OSError as error:
        raise _unwritable(path, error) from None


def write(fields: Sequence[Field], path: Path | None) -> None:
    try:
        if path is not None:
            with _whole_or_not_at_all(path) as file:
                _write_csv(fields, file, "\t" if path.suffix.lower() == ".tsv" else ",")
            return
        assert isinstance(sys.stdout, io.TextIOWrapper)
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="replace")
            _write_table(fields)
        else:
            sys.stdout.reconfigure(encoding="utf-8", newline="")
            _write_csv(fields, sys.stdout, ",")
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(path or "the output", error) from None


def _unwritable(path: Path | str, error: OSError) -> BadInput:
    return BadInput(f"cannot write {path}: {error.strerror}.")


@contextmanager
def _whole_or_not_at_all(path: Path) -> Iterator[TextIO]:
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".voisin-") as folder:
        draft = Path(folder, path.name)
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _rows(fields: Sequence[Field]) -> Iterator[Sequence[str]]:
    """The header, then every row."""
    yield [field.name for field in fields]
    texts = np.array([text for field in fields for text in field.texts], dtype=object)
    origins = np.cumsum([0, *(len(field.texts) for field in fields[:-1])])
    step = max(1, _BATCH_CELLS // len(fields))
    for start in range(0, len(fields[0].codes), step):
        codes = np.stack([field.codes[start : start + step] for field in fields], axis=1)
        yield from texts[origins + codes].tolist()


def _write_csv(fields: Sequence[Field], file: TextIO, separator: str) -> None:
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(_rows(fields))


def _write_table(fields: Sequence[Field]) -> None:
    """Every row, with the last column and as many of the first as the terminal has room for."""
    *given, last = fields
    shown = [_aligned(last, widest=None)]
    room = shutil.get_terminal_size().columns - shown[0][1]
    for field in given:
        column, width = _aligned(field, _WIDEST_CELL)
        room -= width + len(_GUTTER)
        if room < 0:
            break
        shown.insert(-1, (column, width))
    sys.stdout.writelines(_GUTTER.join(row).rstrip() + "\n" for row in _rows([column for column, _ in shown]))
    if hidden := len(fields) - len(shown):
        sys.stdout.flush()
        say(f"No room for {counted(hidden, 'more column')}; -o FILE writes them all.")


def _aligned(field: Field, widest: int | None) -> tuple[Field, int]:
    from rich.cells import cell_len, set_cell_size

    texts = [printable(text) for text in (field.name, *field.texts)]
    width = min(max(map(cell_len, texts)), widest or sys.maxsize)
    name, *cells = (
        set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."
        for text in texts
    )
    return Field(name, cells, field.codes), width
