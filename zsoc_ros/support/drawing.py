"""Draws a result on its picture."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.results import NOT_PROPOSED, Result, SeenObject

_ACCEPTED = (0, 200, 83, 255)
_REJECTED = (255, 255, 255, 120)
_SHADOW = (0, 0, 0, 120)


def annotate(rgb: Rgb, result: Result) -> Rgb:
    """Show accepted boxes with their scores, and rejected ones faintly with their rival."""
    picture = Image.fromarray(rgb)
    canvas = ImageDraw.Draw(picture, "RGBA")
    line_px = max(round(max(picture.size) / 300), 2)
    for seen in result.objects:
        if seen.localized and seen.best.reason not in ("accepted", NOT_PROPOSED):
            thin_px = line_px // 2
            # White alone is lost on a bright background.
            canvas.rectangle(seen.box.grown(thin_px, thin_px), outline=_SHADOW, width=thin_px)
            canvas.rectangle(seen.box, outline=_REJECTED, width=thin_px)
            _caption(canvas, seen, seen.best.rival, _REJECTED, 5 * line_px, picture.width)
    for seen in reversed(result.accepted):
        canvas.rectangle(seen.box, outline=_ACCEPTED, width=line_px)
        _caption(canvas, seen, accepted_as(seen), _ACCEPTED, 8 * line_px, picture.width)
    return np.asarray(picture)


def accepted_as(seen: SeenObject) -> str:
    text = ", ".join(f"{it.label} {it.score:.2f}" for it in seen.decisions if it.accepted)
    return text if seen.localized else f"{text} (somewhere in view)"


def _caption(
    canvas: ImageDraw.ImageDraw,
    seen: SeenObject,
    text: str,
    colour: tuple[int, int, int, int],
    size_px: int,
    picture_width: int,
) -> None:
    if not text:
        return
    font = ImageFont.load_default(size_px)
    width, height = canvas.textlength(text, font) + size_px / 2, 1.3 * size_px
    left, top = max(min(seen.box.x0, picture_width - width), 0), max(seen.box.y0 - height, 0)
    canvas.rectangle((left, top, left + width, top + height), fill=colour)
    canvas.text((left + size_px / 4, top), text, fill="black", font=font)
