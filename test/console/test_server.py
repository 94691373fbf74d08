"""Who is let in, what is refused, and the rooms' file."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx2
import pytest

from zsoc_ros import Settings, ZsocError
from zsoc_ros.console.access import read_token
from zsoc_ros.console.desk import MAX_WAITING, Desk
from zsoc_ros.console.server import MAX_REQUEST_BYTES, Server

SQUARE = [(2, 0), (4, 0), (4, 2), (2, 2)]


def post(console, path, content=b"{}", **headers):
    headers = {"authorization": f"Bearer {console.token}", **headers}
    given = {name: value for name, value in headers.items() if value}
    return httpx2.post(console.url + path, content=content, headers=given, trust_env=False)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer guess"}, 401),
        ({"host": "elsewhere.invalid"}, 421),
        ({"host": "127.0.0.1.elsewhere.invalid:80"}, 421),
        ({"origin": "http://elsewhere.invalid"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_every_path_needs_the_token_and_an_own_host_and_origin(console, headers, status):
    paths = ["mcp", "other", *(f"api/{it.__name__}" for it, _ in Desk(None).offers())]
    for path in (*paths, f"api/overview?token={console.token}"):
        assert post(console, path, **headers).status_code == status, path


def test_a_tunnel_may_change_the_port_and_nothing_is_cached(console):
    reply = post(console, "api/overview", host="localhost:9", origin="http://localhost:9")
    assert (reply.status_code, reply.headers["cache-control"]) == (200, "no-store")


def test_the_token_is_private_and_lasts(tmp_path):
    token = read_token(path := tmp_path / "new" / "token")
    assert (read_token(path), path.stat().st_mode & 0o777) == (token, 0o600)
    assert token != read_token(tmp_path / "other")
    path.write_text("\n")
    with pytest.raises(ZsocError, match="holds no token"):
        read_token(path)
    path.chmod(0o640)
    with pytest.raises(ZsocError, match="others can read"):
        read_token(path)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(ZsocError, match=f"port {port}: Address already in use; choose"):
            Server(Settings(), "127.0.0.1", port)


@pytest.mark.parametrize(
    ("name", "content", "status", "cause"),
    [
        ("recall", b" " * (MAX_REQUEST_BYTES + 1), 413, "too large"),
        ("recall", b"[" * 50_000, 400, "a JSON object"),
        ("recall", b"{}", 400, "label: Missing"),
        ("recall", b'{"label": "mug", "limit": -1}', 400, "limit"),
        ("recall", b'{"label": " "}', 400, "the label is empty"),
        ("recall", b'{"label": "mug", "room": "attic"}', 400, "no room 'attic'"),
        ("scene", b'{"id": "99999999999999999999999"}', 400, "object"),
        ("changes", b'{"since": "soon"}', 400, "soon"),
        ("save_room", b'{"name": "a", "corners": [[0, 0], [NaN, 1], [1, 0]]}', 400, "corners"),
    ],
    ids=lambda it: str(it)[:40],
)
def test_bad_requests_get_their_cause(console, name, content, status, cause):
    reply = post(console, f"api/{name}", content)
    assert (reply.status_code, cause in reply.text) == (status, True), reply.text


def test_questions_past_the_limit_are_refused_while_the_rest_wait():
    loaded = threading.Event()

    def finder():
        loaded.wait()
        raise ZsocError("no models")

    desk = Desk(finder)
    with ThreadPoolExecutor(MAX_WAITING + 1) as threads:
        asked = [threads.submit(desk.inventory) for _ in range(MAX_WAITING + 1)]
        try:
            assert "ask again later" in str(next(as_completed(asked, 60)).exception())
        finally:
            loaded.set()
    assert [str(it.exception()) for it in asked].count("no models") == MAX_WAITING


def test_saving_a_room_loses_no_other(console, path):
    file = path.with_name("memory.rooms.yaml")
    console("save_room", name="kitchen", corners=SQUARE)
    file.write_text(typed := file.read_text() + "  hall: [[0, 0], [1, 0], [1, 1]]\n")
    assert "already" in console.post("save_room", name="The Hall", corners=SQUARE).text
    renamed = console("save_room", name="galley", corners=SQUARE, replaces="kitchen")
    assert sorted(renamed["rooms"]) == ["galley", "hall"]
    file.write_text(broken := typed + "  attic: [[0, 0\n")
    assert "not valid YAML" in console.post("remove_room", name="hall").text
    assert file.read_text() == broken
    assert "not valid YAML" in console("overview")["problems"][0]["message"]


def test_a_verdict_on_a_mug_in_a_room_is_about_mugs_anywhere(console):
    console("save_room", name="kitchen", corners=SQUARE)
    assert console("recall", label="the nearest mug in the kitchen")["subject"] == "mug"
    assert console("recall", label="Bob's mug in the kitchen")["subject"] == "bob's mug"
    assert console("recall", label="mug next to an apple")["subject"] == "mug next to an apple"
