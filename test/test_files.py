import pytest

from zsoc_ros import Settings, ZsocError
from zsoc_ros.support.cache import Cache
from zsoc_ros.support.files import atomic_path, read_json, write_json, write_text


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "report.json"
    write_text(path, "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("report.json", "old")
    ]


def test_an_unwritable_place_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ZsocError, match=r"cannot write .*file/report"):
        write_text(tmp_path / "file" / "report", "text")


def test_the_cache_drops_its_oldest_entries_at_the_cap(tmp_path):
    cache = Cache(Settings(cache_dir=tmp_path, cache_max_mb=1))
    keys = [bytes([number]) for number in range(200)]
    for key in keys:
        cache.put({key: key * 10_000})
    kept = cache.get(keys)
    assert 50 < len(kept) <= 100
    assert list(kept) == keys[-len(kept) :]


def test_a_damaged_cache_is_rebuilt(tmp_path):
    cache = Cache(Settings(cache_dir=tmp_path))
    cache.put({b"key": b"value"})
    cache.path.write_bytes(cache.path.read_bytes().replace(b"keyvalue", b"keyvalve"))
    assert cache.get([b"key"]) == {}
    cache.path.write_bytes(b"rubbish" * 1000)
    assert cache.get([b"key"]) == {}
    cache.put({b"key": b"value"})
    assert cache.get([b"key"]) == {b"key": b"value"}


def test_a_file_name_that_is_not_utf_8_survives_in_json(tmp_path):
    name = b"caf\xe9.jpg".decode(errors="surrogateescape")
    write_json(tmp_path / "report.json", {"source": name}, format_version=1)
    assert read_json(tmp_path / "report.json", newest_version=1)["source"] == name
