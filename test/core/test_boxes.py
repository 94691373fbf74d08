import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from zsoc_ros.core.boxes import Box, clip_box, crop_region, iou

edges = st.floats(-200, 900)


@given(st.builds(Box, edges, edges, edges, edges), st.integers(1, 700), st.integers(1, 700))
def test_a_crop_holds_all_of_its_box_and_only_real_pixels(box, width, height):
    box = clip_box(Box(min(box[::2]), min(box[1::2]), max(box[::2]), max(box[1::2])), width, height)
    assume(box)
    region = crop_region(box, width, height)
    assert 0 <= region.x0 <= box.x0 + 0.5 and box.x1 - 0.5 <= region.x1 <= width
    assert 0 <= region.y0 <= box.y0 + 0.5 and box.y1 - 0.5 <= region.y1 <= height


def test_a_crop_has_a_thin_margin():
    assert crop_region(Box(100, 140, 300, 160), 640, 480) == (90, 135, 310, 165)
    assert crop_region(Box(0, 0, 10, 100), 640, 480) == (0, 0, 15, 105)


@pytest.mark.parametrize(
    "box", [(5, 5, 5, 9), (9, 9, 3, 3), (70, 0, 90, 9), (0, 0, float("nan"), 9)]
)
def test_a_box_of_no_area_inside_the_image_is_none(box):
    assert clip_box(Box(*box), 64, 48) is None


def test_iou():
    assert iou(Box(0, 0, 2, 2), Box(1, 0, 3, 2)) == pytest.approx(1 / 3)
    assert iou(Box(0, 0, 2, 2), Box(3, 3, 5, 5)) == 0
