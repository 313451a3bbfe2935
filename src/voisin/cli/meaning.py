"""What a column of text means: numbers, dates or categories. A doubt is an error, never a guess."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from voisin._core.arrays import Array, Floats, Ints
from voisin.cli.console import listed
from voisin.cli.notation import DATES, NUMBERS, Notation
from voisin.cli.sheet import Sheet, as_numpy, fold, tidy
from voisin.table import Column, Kind
from voisin.table.columns import LARGEST

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}

# Among numbers and dates these mean missing too. Among categories they may be answers.
_MISSING_VALUE = _MISSING | {"none", "nat", "?", "-", "\u2013", "\u2014", "."}

# A column's first distinct cells show its convention, and whether the rest are worth reading as values.
_SAMPLE = 100

# A column of mostly values has dirty cells if it has this few distinct words, or this share of values.
# Past both, as with ticket codes of which some are all digits, it holds categories.
_FEW_WORDS = 10
_NEARLY_ALL = 0.9

# Cells that Arrow can convert, which is a hundred times faster than reading them one by one.
_PLAIN = {"point": r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$", "comma": r"^-?\d+(,\d+)?$", None: r"^-?\d+$"}

# The full stop of "Mr.", and the ".0" that pandas gives integers in a column with gaps.
_NEEDLESS_END = re.compile(r"([^\W\d])\.$|^(-?\d+)\.0$")


class Labels(NamedTuple):
    """The classes in their commonest spelling, and each row's class: -1 where it has none."""

    spellings: list[str]
    codes: Ints


class _Reading(NamedTuple):
    """For each distinct cell: its value or NaN, whether it is a word, and whether it is in doubt."""

    values: Floats
    words: Array
    doubts: Array


class Interpreter:
    """Reads the columns of a sheet.

    A column follows the convention in `stated`; or else what its own cells show, then the other columns,
    then the `precedent` if that file has the same separator.
    """

    def __init__(
        self, sheet: Sheet, stated: Mapping[Notation, str], match_case: bool, precedent: Self | None = None
    ) -> None:
        self.sheet = sheet
        self._stated, self._match_case = stated, match_case
        self._precedent = precedent if precedent and precedent.sheet.separator == sheet.separator else None
        self._usual: dict[Notation, str | None] = {}

    def infer(self, position: int, otherwise: str) -> Column:
        """Numbers or dates if the cells are, else categories. `otherwise` tells how to overrule a refusal."""
        distinct, codes = self.sheet.columns[position]
        counts = np.bincount(codes, minlength=len(distinct))
        first = [text for text in self._first_cells(position) if text.casefold() not in _MISSING_VALUE]
        for notation in (NUMBERS, DATES):
            if first and not any(map(notation.readings, first)):
                continue
            reading = self._read(position, notation)
            valid = ~np.isnan(reading.values) | reading.doubts
            if _are_values(counts[valid], counts[reading.words]):
                return self._values(position, notation, reading, otherwise)
        return self.categories(position)

    def read_as(self, position: int, kind: Kind, otherwise: str) -> Column:
        if kind is Kind.CATEGORY:
            return self.categories(position)
        notation = NUMBERS if kind is Kind.NUMBER else DATES
        return self._values(position, notation, self._read(position, notation), otherwise)

    def categories(self, position: int) -> Column:
        distinct, codes = self.sheet.columns[position]
        return Column(Kind.CATEGORY, codes, [self._level(text) for text in distinct.to_pylist()])

    def labels(self, position: int) -> Labels:
        _, codes, levels = self.categories(position)
        texts = self.sheet.columns[position].distinct.to_pylist()
        spellings: dict[str, Counter[str]] = {}
        for level, text, count in zip(levels, texts, np.bincount(codes, minlength=len(texts)), strict=True):
            if level is not None:
                spellings.setdefault(level, Counter())[text.strip()] += count
        for found in spellings.values():
            if len(found) > 1:
                self.sheet.notes.append(f"Reading {listed(list(found))} as one label; see --match-case.")
                break
        classes = {level: number for number, level in enumerate(sorted(spellings))}
        numbers = np.array([-1 if level is None else classes[level] for level in levels], np.int64)
        return Labels([spellings[level].most_common(1)[0][0] for level in classes], numbers[codes])

    def _level(self, text: str) -> str | None:
        level = fold(text, self._match_case)
        if level.casefold() in _MISSING:
            return None
        return _NEEDLESS_END.sub(r"\1\2", level) if "." in level else level

    def _first_cells(self, position: int) -> list[str]:
        texts = self.sheet.columns[position].distinct[:_SAMPLE].to_pylist()
        return [text if text.isdecimal() else tidy(text) for text in texts]

    def _sample(self, position: int) -> list[str]:
        """The cells that may show a convention, which plain integers do not."""
        return [text for text in self._first_cells(position) if not text.isdecimal()]

    def _convention(self, position: int, notation: Notation) -> str | None:
        if notation in self._stated:
            return self._stated[notation]
        return notation.evidence(self._sample(position)) or self._usual_convention(notation)

    def _usual_convention(self, notation: Notation) -> str | None:
        if notation not in self._usual:
            cells = (text for position in range(len(self.sheet.columns)) for text in self._sample(position))
            inherited = self._precedent._usual_convention(notation) if self._precedent else None
            self._usual[notation] = notation.evidence(cells) or inherited
        return self._usual[notation]

    def _read(self, position: int, notation: Notation) -> _Reading:
        distinct = self.sheet.columns[position].distinct
        convention = self._convention(position, notation)
        values = np.full(len(distinct), np.nan)
        if notation is NUMBERS and len(distinct):
            # With nothing to go by, 1.200 is in doubt only between semicolons.
            mark = convention or (None if self.sheet.separator == ";" else "point")
            distinct = pc.ascii_trim_whitespace(distinct)
            plain = pc.match_substring_regex(distinct, _PLAIN[mark])
            numbers = as_numpy(pc.replace_substring(distinct.filter(plain), ",", ".").cast(pa.float64()))
            values[as_numpy(plain.cast(pa.uint8())) > 0] = np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)

        words, doubts = np.zeros((2, len(distinct)), bool)
        for code in np.flatnonzero(np.isnan(values)).tolist():
            text = tidy(distinct[code].as_py())
            if text.casefold() in _MISSING_VALUE:
                continue
            if convention and (value := notation.read(text, convention)) is not None:
                values[code] = value
            elif not (readings := notation.readings(text)):
                words[code] = True
            elif convention or len(readings) > 1:
                doubts[code] = True
            else:
                values[code] = readings.pop()
        return _Reading(values, words, doubts)

    def _values(self, position: int, notation: Notation, reading: _Reading, otherwise: str) -> Column:
        codes = self.sheet.columns[position].codes
        if reading.words.any():
            problem = f"is not a {notation.kind}. Correct or empty the cell{otherwise}."
            raise self.sheet.fault(int(reading.words[codes].argmax()), position, problem)
        if reading.doubts.any():
            if convention := self._convention(position, notation):
                problem = f"is not written like the other {notation.kind}s ({notation.option} {convention})."
            else:
                ways = " or ".join(f"{notation.option} {way}" for way in notation.conventions)
                problem = f"can be read in two ways; pass {ways}."
            raise self.sheet.fault(int(reading.doubts[codes].argmax()), position, problem)
        values = reading.values
        if ((values >= 0) & (values <= 255) & (values % 1 == 0)).all():
            values = values.astype(np.uint8)  # pixels stay an eighth of the size
        return Column(notation.kind, values[codes])


def _are_values(value_counts: Array, word_counts: Array) -> bool:
    """Whether a column whose distinct values and words fill this many rows each was meant to hold values."""
    if not len(word_counts):
        return True
    of_rows = value_counts.sum() / (value_counts.sum() + word_counts.sum())
    of_distinct = len(value_counts) / (len(value_counts) + len(word_counts))
    return bool(max(of_rows, of_distinct) >= _NEARLY_ALL or (of_rows >= 0.5 and len(word_counts) <= _FEW_WORDS))
