import pytest
from support.fakes import BlobScanner, fake_finder
from support.room import Drive


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def scanner():
    return BlobScanner()


@pytest.fixture
def reopen(path, scanner):
    return lambda: fake_finder(scanner=scanner, memory_file=path, target_frame="map")


@pytest.fixture
def finder(reopen):
    return reopen()


@pytest.fixture
def drive(finder):
    return Drive(finder.stream())
