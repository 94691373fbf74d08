"""Where a link of tf leaps: it changes more suddenly than anything with a mass can move."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Doubles

NOISE_M = 0.15
"""What a localiser's ordinary corrections move the things in view by."""
_MOST_ACCELERATION_M_S2 = 30.0
_STAMP_JITTER_S = 0.02
# How near to its start a leap and a leap back end, as a share of their way.
_RETURN = 0.2


class Leaps(NamedTuple):
    is_leap: NDArray[np.bool_]
    """For each step from one sample to the next."""
    to_and_fro_m: float
    """How far it leaps, if it also leaps back. 0 if not: other leaps are corrections of the map."""


def find_leaps(times_s: Doubles, places: Doubles, *, has_mass: bool) -> Leaps:
    """`places` is samples x points x 3: where each sample puts a few points near the camera.

    The link's own numbers would not do. Far from its origin, a small turn changes them by metres.
    Times count from the image's.
    """
    steps, gaps_s = np.diff(places, axis=0), np.diff(times_s)
    is_leap = _length(steps) > NOISE_M
    if has_mass:
        shares = gaps_s[:-1] / (gaps_s[:-1] + gaps_s[1:]).clip(1e-9)
        off_course_m = _length(steps[:-1] - shares[:, None, None] * (steps[:-1] + steps[1:]))
        speed_m_s = _length(places[-1] - places[0]) / max(times_s[-1] - times_s[0], 1.0)
        possible_m = _MOST_ACCELERATION_M_S2 * gaps_s[:-1] * gaps_s[1:] / 2
        is_off = off_course_m > NOISE_M / 2 + _STAMP_JITTER_S * speed_m_s + possible_m
        # A leap throws the samples at both of its ends off their course.
        is_off = np.pad(is_off, 1, constant_values=len(steps) > 1)
        is_leap &= is_off[:-1] & is_off[1:]
    (rows,), leaps = np.nonzero(is_leap), steps[is_leap]
    lengths_m = _length(leaps)
    is_return = _length(leaps[:-1] + leaps[1:]) < _RETURN * (lengths_m[:-1] + lengths_m[1:])
    # One return may be a head that pans back. It counts only if the image is on a stray sample.
    is_stray = (np.diff(rows) == 1) & (times_s[rows[:-1]] < 0) & (times_s[rows[1:] + 1] > 0)
    is_return &= is_stray | (is_return[:-1] & is_return[1:]).any()
    return Leaps(is_leap, float(lengths_m[1:][is_return].max(initial=0)))


def _length(shifts: Doubles) -> Doubles:
    """Of the point that moves most."""
    return np.asarray(np.linalg.norm(shifts, axis=-1).max(axis=-1))
