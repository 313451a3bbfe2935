"""A CSV file as cells of text, exactly as typed. Arrow parses it; `csv` finds the header and the faults.

Arrow imports pandas on `pyarrow.array` and `to_numpy`, which costs more than a small job: use `as_numpy`.
"""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from voisin._core.arrays import Array
from voisin.cli.console import BadInput, counted, quoted
from voisin.table.columns import no_such_column

MAX_COLUMNS = 50_000

# Where several fit equally well, the first is right: cells often hold commas, and seldom tabs.
_SEPARATORS = "\t;|,"

# The header is among this many first rows.
_HEAD_ROWS = 40

# Arrow parses blocks of this size in parallel, and a row must fit in one.
_BLOCK_BYTES = 1 << 23

_TOTALS = {"total", "totals", "grand total", "sum"}


class Cells(NamedTuple):
    """A column: its distinct cells, and each row's position among them."""

    distinct: pa.StringArray
    codes: Array


class _Record(NamedTuple):
    cells: list[str]
    line: int
    end: int


def as_numpy(array: pa.Array) -> Array:
    return np.from_dlpack(array)


def tidy(text: str) -> str:
    """The text without stray spaces, or the quotes that a space after the separator leaves on it."""
    text = " ".join(text.split())
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def fold(text: str, match_case: bool = False) -> str:
    """What two spellings of one name have in common."""
    text = tidy(unicodedata.normalize("NFKC", text))
    return text if match_case else text.casefold()


class Sheet:
    """The table in a file, whose header is the first row to hold the most of the `expected` names.

    Attributes
    ----------
    header, columns
        The names as typed, and the `Cells` under each. Blank rows and blank unnamed columns are gone.
    notes
        What was passed over, for the user to know.
    """

    def __init__(self, path: Path, encoding: str, expected: Collection[str]) -> None:
        self.path = path
        self.notes: list[str] = []
        self._data = _read(path, encoding)
        self.separator, head = self._find_header({fold(name) for name in expected})
        self._header_line = head[0].line
        header, width = head[0].cells, _usual_width(head)[0]
        if any(name.strip() for name in header[width:]):
            width = len(header)
        if width > MAX_COLUMNS:
            raise BadInput(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")

        columns = self._drop_blank_rows(self._parse(head[0].end, width))
        for extra in columns[len(header) :]:
            if (filled := _filled(extra, extra.codes)).any():
                raise self._ragged(self.line(int(filled.argmax())), width, len(header))
        pairs = zip(header, columns, strict=False)
        kept = [(name, cells) for name, cells in pairs if name.strip() or _filled(cells, cells.codes).any()]
        self.header, self.columns = [name for name, _ in kept], [cells for _, cells in kept]
        self.names = [tidy(name) for name in self.header]
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(fold(name), []).append(position)
        self._refuse_totals()

    def __len__(self) -> int:
        return len(self.columns[0].codes)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._positions

    def find(self, name: str) -> int:
        """The position of the column with this name, in any letter case if there is no exact match."""
        if name not in self:
            raise BadInput(f"{self.path} has {no_such_column(name, self.names)}")
        similar = self._positions[fold(name)]
        matches = [position for position in similar if self.names[position] == name] or similar
        if len(matches) > 1:
            raise BadInput(f"{self.path} has {len(matches)} columns called {quoted(name)}; rename all but one.")
        return matches[0]

    def cell(self, row: int, position: int) -> str:
        distinct, codes = self.columns[position]
        return str(distinct[int(codes[row])].as_py())

    def line(self, row: int) -> int:
        """The line of the file on which a row starts."""
        return next(islice(self._body(), row, None)).line

    def fault(self, row: int, position: int, problem: str) -> BadInput:
        where = f"{self.path}, line {self.line(row)}, column {quoted(self.names[position])}"
        return BadInput(f"{where}: {quoted(self.cell(row, position))} {problem}")

    def _records(self, separator: str, strict: bool = False) -> Iterator[_Record]:
        """The rows that are not blank."""
        stream = io.BytesIO(self._data)
        reader = csv.reader(map(bytes.decode, stream), delimiter=separator, strict=strict)
        line = 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield _Record(cells, line, stream.tell())
                line = reader.line_num + 1
        except csv.Error as error:
            problem = "a quotation mark is left open or misplaced, or a cell is too long"
            raise BadInput(f"{self.path}, line {line}: {problem} ({error}).") from None

    def _body(self, strict: bool = False) -> Iterator[_Record]:
        return (record for record in self._records(self.separator, strict) if record.line > self._header_line)

    def _find_header(self, expected: set[str]) -> tuple[str, list[_Record]]:
        """The separator, and the first records from the header on."""
        readings, refusal = [], BadInput(f"{self.path} is empty.")
        for separator in _SEPARATORS:
            try:
                head = list(islice(self._records(separator), _HEAD_ROWS))
            except BadInput as error:
                refusal = error
                continue
            if head:
                known, at = _header_among(head, expected)
                width, agreeing = _usual_width(head[at:])
                score = known, len(head[at].cells) > 1, width > 1, agreeing, separator == "," and width == 1
                readings.append((score, separator, head, at))
        if not readings:
            raise refusal
        _, separator, head, at = max(readings, key=lambda reading: reading[0])
        if at:
            self.notes.append(f"{self.path}: the header is on line {head[at].line}; what is above is skipped.")
        return separator, head[at:]

    def _parse(self, start: int, width: int) -> list[Cells]:
        if start == len(self._data):  # Arrow refuses an empty input
            return [_distinguish(pa.nulls(0, pa.string()))] * width
        names = [str(position) for position in range(width)]
        blank = self.separator + ' \t\xa0"'
        table = None
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self._data)[start:]),
                pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=width > 1,  # alone in its row, an empty cell is an empty line
                    invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        # Arrow gives no line for a fault, and lets an open quote swallow the rows after it.
        if table is None or (b'"' in self._data and table.num_rows != self._data.count(b"\n", start)):
            for record in self._body(strict=True):
                if len(record.cells) != width:
                    raise self._ragged(record.line, len(record.cells), width)
        if table is None:
            raise BadInput(f"{self.path} has a row of more than {_BLOCK_BYTES >> 20} MB, which is the limit.")
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(_distinguish, table.columns))

    def _drop_blank_rows(self, columns: list[Cells]) -> list[Cells]:
        blank = np.arange(len(columns[0].codes))
        for cells in columns:
            blank = blank[~_filled(cells, cells.codes[blank])]
            if not len(blank):
                return columns
        self.notes.append(f"{self.path}: skipped {counted(len(blank), 'blank row')}.")
        return [Cells(distinct, np.delete(codes, blank)) for distinct, codes in columns]

    def _refuse_totals(self) -> None:
        if len(self) < 2:
            return
        for position, (_, codes) in enumerate(self.columns):
            if text := fold(self.cell(-1, position)):
                if text.rstrip(":") in _TOTALS and codes[-1] not in codes[:-1]:
                    raise self.fault(len(self) - 1, position, "begins a row of totals; delete that row.")
                return

    def _ragged(self, line: int, found: int, wanted: int) -> BadInput:
        return BadInput(f"{self.path}, line {line}: {counted(found, 'cell')} where the table has {wanted}.")


def _read(path: Path, encoding: str) -> bytes:
    """The file in UTF-8, every line ending in a line feed."""
    try:
        text = path.read_text(encoding)
        return text.removeprefix("\ufeff").encode() + (b"" if text.endswith("\n") else b"\n")
    except UnicodeError:
        raise BadInput(
            f"{path} is not text in the encoding {encoding}. Save it as CSV in UTF-8, or name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise BadInput(f"--encoding: there is no text encoding called {encoding!r}.") from None
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from None


def _header_among(head: list[_Record], expected: set[str]) -> tuple[int, int]:
    """How many expected names the header has, and its position. Titles fill few cells."""
    filled = [sum(bool(cell.strip()) for cell in record.cells) for record in head]
    full = [at for at, count in enumerate(filled) if 2 * count >= max(filled)]
    known = [len(expected.intersection(map(fold, set(head[at].cells)))) for at in full]
    best = max(range(len(full)), key=lambda j: (known[j], filled[full[j]] > 1))
    return known[best], full[best]


def _usual_width(records: list[_Record]) -> tuple[int, int]:
    return Counter(len(record.cells) for record in records).most_common(1)[0]


def _distinguish(column: pa.ChunkedArray) -> Cells:
    if not len(column):
        return Cells(pa.nulls(0, pa.string()), np.zeros(0, np.uint8))
    encoded = column.dictionary_encode().combine_chunks()
    codes = as_numpy(encoded.indices).astype(np.min_scalar_type(len(encoded.dictionary) - 1))
    return Cells(encoded.dictionary, codes)


def _filled(cells: Cells, codes: Array) -> Array:
    return np.array([bool(text.strip()) for text in cells.distinct.to_pylist()], bool)[codes]
