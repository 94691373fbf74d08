import time

import numpy as np
import pytest
from support.console import Caller, chromium, tab
from support.fakes import BlobScanner, ColourEncoder, fake_finder
from support.patrols import AGAIN, APPLE, DAY_NS, MUG, OTHER_MUG, THERE
from support.room import Drive

from zsoc_ros.console.desk import Desk
from zsoc_ros.console.server import Server
from zsoc_ros.core.arrays import unit

PALE_MUG = OTHER_MUG._replace(paint=(0, 0, 200))


class ShadeEncoder(ColourEncoder):
    """Things of two shades are no twins, so what is said of one does not carry over."""

    def embed_photos(self, photos):
        shades = [self._direction(f"{photo.max() > 230}") for photo in photos]
        return unit(super().embed_photos(photos) + 0.6 * np.array(shades))


def finder_of(path):
    return fake_finder(ShadeEncoder(), scanner=BlobScanner(), memory_file=path, target_frame="map")


@pytest.fixture(scope="session")
def two_days(tmp_path_factory):
    """The bytes of a memory. Two mugs stay, and the apple has gone since the day before."""
    path = tmp_path_factory.mktemp("patrols") / "memory.db"
    drive = Drive((finder := finder_of(path)).stream())
    drive.stamp_ns = time.time_ns() - 2 * DAY_NS
    drive([MUG, PALE_MUG, APPLE], *THERE)
    drive.stamp_ns = time.time_ns() - 60 * 10**9
    drive([MUG, PALE_MUG], *THERE, *AGAIN)
    finder.memory().catch_up()
    finder.memory().file.close()
    return path.read_bytes()


@pytest.fixture
def path(two_days, tmp_path):
    (path := tmp_path / "memory.db").write_bytes(two_days)
    return path


@pytest.fixture
def console(path):
    finder = finder_of(path)
    server = Server(finder.settings, "127.0.0.1", 0)
    server.start(Desk(lambda: finder))
    yield Caller(server.url, server.token)
    server.stop()
    finder.memory().file.close()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page
