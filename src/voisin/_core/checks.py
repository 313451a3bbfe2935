"""Checks of parameters, with messages that name them."""

import difflib
import numbers
from collections.abc import Mapping
from typing import TypeVar

Option = TypeVar("Option")


def choose(parameter: str, name: object, options: Mapping[str, Option]) -> Option:
    """The option called `name`, or a ValueError that lists them all and suggests the closest."""
    if isinstance(name, str) and name in options:
        return options[name]
    closest = difflib.get_close_matches(str(name).lower(), options, n=1)
    suggestion = f" Did you mean {closest[0]!r}?" if closest else ""
    raise ValueError(f"Unknown {parameter} {name!r}: choose from {', '.join(map(repr, options))}.{suggestion}")


def whole_number(parameter: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | numbers.Integral):
        raise TypeError(f"{parameter} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{parameter} must be at least {least}, not {value}.")
    return int(value)
