"""Self-contained HTML pages: one file, with its plots and pictures inside and no script.

A page is a Jinja template in `templates/` that extends `base.html` and fills its `title` and
`body` blocks. Every value is escaped, so a label stays text.
"""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from zsoc_ros import __version__
from zsoc_ros.core.arrays import Rgb
from zsoc_ros.support.files import write_text
from zsoc_ros.support.shrinking import as_jpeg, shrunk

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PLOT_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    # A label with dollar signs is not a formula.
    "text.parse_math": False,
}


class Plot(NamedTuple):
    uri: str
    caption: str


def write_page(path: Path, template: str, **values: object) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(version=__version__, **values))


@contextmanager
def plotting(width_in: float = 5.4, height_in: float = 3.4) -> Iterator[Figure]:
    """Yield a figure in the pages' style. Draw on it and call `figure_uri` inside the block."""
    # Not pyplot, which keeps every figure alive and looks for a screen.
    with matplotlib.rc_context(_PLOT_STYLE):
        yield Figure(figsize=(width_in, height_in), layout="constrained")


def figure_uri(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130, metadata={"Software": None})
    return _data_uri("image/png", content.getvalue())


def thumbnail_uri(rgb: Rgb, side_px: int = 160) -> str:
    return _data_uri("image/jpeg", as_jpeg(shrunk(rgb, side_px)))


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
