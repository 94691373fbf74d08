"""Times as people type and read them, and the intervals in which a thing is seen."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S

_MOST_CHARACTERS = 60
_SECONDS = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?[01]?\d)?"
_TIME = re.compile(rf"(?:(?:(\d+):)?(\d+):)?({_SECONDS})(?:\s*(?:s|sec))?", re.I)
_UNITS_S = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
}
_UNITS_S |= {"d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}
_AGE = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(_UNITS_S)})(?:(?<=[a-z]{{3}})s)?(?: ago)?", re.I)
_LAST_STAMP_NS = 2**63 - 1


def parse_time(text: str, *, decimal_mark: str = "") -> int:
    """Return seconds, mm:ss or h:mm:ss in nanoseconds.

    1,500 is refused unless `decimal_mark` is known to be the comma, and so is 1.500 if it is.
    """
    text = text.strip()
    if len(text) > _MOST_CHARACTERS or not (match := _TIME.fullmatch(text)):
        raise ZsocError(f"'{text[:40]}' is not a time; write seconds, as in 75.5, or mm:ss")
    other_mark = "." if decimal_mark == "," else ","
    if could_be_thousands(text) and other_mark in text:
        raise ZsocError(f"'{text}' could be a fraction or thousands of seconds; write it as mm:ss")
    hours, minutes = (int(part or 0) for part in match.group(1, 2))
    seconds = Decimal(match[3].replace(",", "."))
    if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
        raise ZsocError(f"'{text}' is not a time; seconds and minutes go up to 59")
    return round((3600 * hours + 60 * minutes + seconds) * NS_PER_S)


def parse_moment(text: str) -> int:
    """Return the stamp of a date in ISO 8601, of an age such as 1d, or of @SECONDS.

    A date without a zone is local. The last form is for a clock that knows no date.
    """
    text = text.strip()
    if len(text) <= _MOST_CHARACTERS:
        if age := _AGE.fullmatch(text):
            age_ns = round(Decimal(age[1]) * _UNITS_S[age[2].lower()] * NS_PER_S)
            return max(time.time_ns() - age_ns, 0)
        if stamp := re.fullmatch(r"@(\d+(?:\.\d+)?)", text):
            return min(round(Decimal(stamp[1]) * NS_PER_S), _LAST_STAMP_NS)
        with suppress(ValueError, OverflowError):
            # Python 3.10 knows no Z.
            seconds = datetime.fromisoformat(re.sub("[Zz]$", "+00:00", text)).timestamp()
            return min(max(round(seconds * 10**6) * 1000, 0), _LAST_STAMP_NS)
    raise ZsocError(
        f"'{text[:40]}' is not a time; write a date such as 2026-03-14 or 2026-03-14T09:30, an age "
        "such as 30min, 12h or 1d, or a stamp in seconds such as @75.5"
    )


def moment(stamp_ns: int) -> str:
    """Return the local date and time, which `parse_moment` reads back."""
    return datetime.fromtimestamp(stamp_ns // NS_PER_S).astimezone().isoformat()


def could_be_thousands(text: str) -> bool:
    return bool(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text.strip()))


def clock(time_ns: int) -> str:
    """Return m:ss.ss, which `parse_time` reads back."""
    minutes, hundredths = divmod(round(time_ns * 100 / NS_PER_S), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"


# A detector blinks, and one object should not become many episodes for that.
MAX_GAP_NS = NS_PER_S // 2


@dataclass
class Episode:
    start_ns: int
    end_ns: int
    """The time of its last frame."""
    frame_count: int
    best_score: float


class Episodes:
    """Joins frames that follow one another, or that lie at most `MAX_GAP_NS` apart."""

    def __init__(self) -> None:
        self._open: Episode | None = None
        self._has_missed = False

    def add(self, time_ns: int, score: float | None) -> Episode | None:
        """Take the next frame, with None if nothing is in it. Return an episode that has ended."""
        self._has_missed |= score is None
        is_over = self._open and self._has_missed and time_ns - self._open.end_ns > MAX_GAP_NS
        ended = self.close() if is_over else None
        if score is not None:
            self._has_missed = False
            self._open = now = self._open or Episode(time_ns, time_ns, 0, score)
            now.end_ns, now.best_score = time_ns, max(now.best_score, score)
            now.frame_count += 1
        return ended

    def close(self) -> Episode | None:
        ended, self._open = self._open, None
        return ended
