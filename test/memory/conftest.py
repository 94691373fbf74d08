import pytest
from support.fakes import fake_finder
from support.room import Drive


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def finder(path):
    return fake_finder(memory_file=path, target_frame="map")


@pytest.fixture
def drive(finder):
    return Drive(finder.stream())
