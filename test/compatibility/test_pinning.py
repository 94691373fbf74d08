"""The check itself must catch each kind of break."""

import pytest
from support import pinning

FIRST = {"find": {"flags": ["--json", "--out"], "requires": "SOURCE"}}


@pytest.fixture(autouse=True)
def _first_release(tmp_path, monkeypatch):
    monkeypatch.setattr(pinning, "RECORDS", tmp_path)
    monkeypatch.setenv("RECORD_INTERFACE", "1")
    pinning.check("commands", FIRST)


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ({}, "find"),
        ({"find": FIRST["find"] | {"flags": ["--json", "--output"]}}, "find: flags: --out"),
        ({"find": FIRST["find"] | {"requires": "SOURCE --out"}}, "now 'SOURCE --out'"),
    ],
)
def test_a_break_fails_and_cannot_be_recorded(later, cause):
    with pytest.raises(AssertionError, match=f"(?s)breaks the promise.*{cause}"):
        pinning.check("commands", later)
    assert pinning.recorded("commands") == FIRST


def test_an_addition_fails_until_it_is_appended(monkeypatch, tmp_path):
    later = {"find": FIRST["find"] | {"flags": ["--json", "--out", "--every"]}, "doctor": {}}
    before = (tmp_path / "commands.yaml").read_text()
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="make these public"):
        patch.delenv("RECORD_INTERFACE")
        pinning.check("commands", later)
    pinning.check("commands", later)
    assert pinning.recorded("commands") == later
    assert (tmp_path / "commands.yaml").read_text().startswith(before)
