"""A setting's type and range, and how a value that a person typed is read as one."""

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_negatives

AUTO = "auto"
"""How None is written where there is no None: in ROS parameters and flags."""
# A decimal comma is taken unless it could be a thousands separator, as in 1,000.
_NUMBER = r"(?![1-9]\d{0,2},\d{3}$)[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?"


@dataclass(frozen=True)
class Declaration:
    name: str
    type: Any
    default: Any
    description: str
    limits: tuple[float, float] | None
    live: bool
    """May change while the node runs."""
    node_only: bool
    is_numbered: bool = False
    """A list whose entries go by their place, so that blanks and repeats stay."""

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def is_switch(self) -> bool:
        return self.type in (bool, bool | None)

    def check(self, value: object) -> Any:
        """Return `value` as this setting's type, forgiving what has only one meaning."""
        if type(None) in get_args(self.type) and value in (None, "", AUTO):
            return None
        if self.is_switch:
            return self._switch(value)
        if self.type == tuple[str, ...]:
            return self._labels(value)
        if self.limits:
            return self._number(value, *self.limits)
        return self._text(value)

    def _refusal(self, value: object, wanted: str) -> ZsocError:
        return ZsocError(f"{self.name} must be {wanted}, not {repr(value)[:80]}")

    def _switch(self, value: object) -> bool:
        word = str(value).strip().lower()
        if word not in ("true", "false"):
            raise self._refusal(
                value, "true or false" if self.type is bool else "true, false or auto"
            )
        return word == "true"

    def _labels(self, value: object) -> tuple[str, ...]:
        if value is None:  # ROS reads an empty YAML list as no value.
            return ()
        if not isinstance(value, Iterable) or isinstance(value, Mapping):
            raise self._refusal(
                value, "a list of names" if self.is_numbered else "a list of labels"
            )
        if not self.is_numbered:
            return clean_negatives(value)
        names = value.split(",") if isinstance(value, str) and value else value
        return tuple(str(name).strip() for name in names)

    def _number(self, value: object, low: float, high: float) -> float:
        number = math.nan
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            number = float(value)
        elif isinstance(value, str) and re.fullmatch(_NUMBER, value.strip()):
            number = float(value.replace(",", "."))
        if not low <= number <= high or (self.type is int and not number.is_integer()):
            kind = "a whole number" if self.type is int else "a number"
            raise self._refusal(value, f"{kind} from {low:g} to {high:g}")
        return int(number) if self.type is int else number

    def _text(self, value: object) -> str:
        if value is None and self.default == "":
            return ""
        if not (isinstance(value, str | os.PathLike) or str(value) in self.choices):
            raise self._refusal(value, "text (put it in quotes)")
        text = str(value).strip()
        if not self.choices:
            return text
        spellings = {choice.lower(): choice for choice in self.choices}
        if text.lower() not in spellings:
            raise self._refusal(value, "one of " + ", ".join(self.choices))
        return spellings[text.lower()]
