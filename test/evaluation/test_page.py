import base64
import io

import numpy as np
from PIL import Image

from zsoc_ros.evaluation.page import figure_uri, plotting, thumbnail_uri


def opened(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))


def test_a_thumbnail_keeps_shape_and_colour():
    picture = opened(thumbnail_uri(np.full((300, 600, 3), (250, 0, 0), dtype=np.uint8), 100))
    assert picture.size == (100, 50)
    assert np.allclose(picture.getpixel((5, 5)), (250, 0, 0), atol=5)


def test_a_label_in_a_plot_is_not_read_as_a_formula():
    with plotting() as figure:
        figure.add_subplot(title=r"$\nonsense$")
        assert opened(figure_uri(figure)).format == "PNG"
