"""Numbers and dates as people write them. Each has two conventions, which some cells do not tell apart."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from voisin.table import Kind
from voisin.table.cells import seconds
from voisin.table.columns import LARGEST


class Notation(NamedTuple):
    """`read(text, convention)` gives a tidied cell's value, or None if the convention has no such form."""

    kind: Kind
    read: Callable[[str, str], float | None]
    conventions: tuple[str, str]
    option: str

    def readings(self, text: str) -> set[float]:
        return {value for way in self.conventions if (value := self.read(text, way)) is not None}

    def evidence(self, texts: Iterable[str]) -> str | None:
        """The convention that reads more of these cells than the other."""
        first, second = self.conventions
        lead = sum((self.read(text, first) is not None) - (self.read(text, second) is not None) for text in texts)
        return None if lead == 0 else first if lead > 0 else second


_NUMBER = (
    r"(?P<sign>[-+\u2212]?)(?:[$€£¥] ?)?(?={mark}?\d)"
    r"(?P<whole>[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+|\d*)(?:{mark}(?P<fraction>\d*))?"
    r"(?P<exponent>[eE][-+]?\d+)? ?(?P<unit>[%$€£¥]?)"
)
_NUMBERS = {
    "point": re.compile(_NUMBER.format(mark=r"\.", group=",")),
    "comma": re.compile(_NUMBER.format(mark=",", group=".")),
}


def _read_number(text: str, mark: str) -> float | None:
    if not (parts := _NUMBERS[mark].fullmatch(text)):
        return None
    whole = "".join(filter(str.isdecimal, parts["whole"]))
    value = float(f"0{whole}.{parts['fraction'] or 0}{parts['exponent'] or ''}")
    if value > LARGEST:
        return None
    return (value if parts["sign"] in "+" else -value) / (100 if parts["unit"] == "%" else 1)


_DATE = re.compile(r"(\w{1,9})([-./ ])(\w{1,9})[-./, ]+(\d{1,4})(?:,? (\d\d?:[\d:]+) ?([AaPp][Mm])?)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _read_date(text: str, order: str) -> float | None:
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            return seconds(datetime.fromisoformat(text))
    if not (parts := _DATE.fullmatch(text)):
        return None
    first, mark, second, third, clock, half = parts.groups("")
    if first.isdecimal() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (order == "month-first" and second.isdecimal()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) < 4 and month.isdecimal() and mark != "/":
        return None  # 1.2.10 is more likely a version, or a code
    form = [
        "%Y" if len(year) == 4 else "%y",
        "%m" if month.isdecimal() else "%b" if len(month) == 3 else "%B",
        "%d",
        ":".join(["%I" if half else "%H", "%M", "%S"][: clock.count(":") + 1]) if clock else "",
        "%p" if half else "",
    ]
    try:
        return seconds(datetime.strptime("|".join([year, month, day, clock, half]), "|".join(form)))
    except ValueError:
        return None


NUMBERS = Notation(Kind.NUMBER, _read_number, ("point", "comma"), "--decimal")
DATES = Notation(Kind.DATE, _read_date, ("day-first", "month-first"), "--dates")
