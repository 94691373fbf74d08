"""Real pictures that come with our dependencies."""

from importlib.util import find_spec
from pathlib import Path


def _inside(package, name):
    return Path(find_spec(package).origin).parent / name


BUS = _inside("ultralytics", "assets/bus.jpg")
TWO_MEN = _inside("ultralytics", "assets/zidane.jpg")
CAT = _inside("skimage", "data/chelsea.png")
COFFEE = _inside("skimage", "data/coffee.png")
# One motorcycle from two places.
MOTORCYCLES = [_inside("skimage", f"data/motorcycle_{side}.png") for side in ("left", "right")]
# The bus in bus.jpg, as YOLO26n boxes it.
BUS_BOX = (0, 230, 803, 750)
# In the left one. YOLO never learned either.
CARDBOARD_BOX, HEADLIGHT_BOX = (528, 30, 590, 98), (510, 123, 562, 188)
