"""The console as the node serves it, over real DDS and in a real browser."""

import json
import os
import re
import socket
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from support.console import chromium, console_of, free_port, tab
from support.fakes import scene
from support.nodes import filming, running_node, wait_until
from support.patrols import MUG, THERE
from support.rover import remembering

MUG_AND_APPLE = scene(("mug", (20, 30, 60, 90)), ("apple", (100, 30, 140, 70)))


def listening(node):
    sockets = psutil.Process(node.process.pid).net_connections("tcp")
    return [it.laddr.ip for it in sockets if it.status == psutil.CONN_LISTEN]


@pytest.fixture(scope="module")
def node():
    with running_node(console_port=free_port()) as node:
        node.wait_until_active()
        yield node


def test_it_is_off_unless_asked_for_and_then_on_this_machine_alone(node):
    assert (console_of(node).token in node.log, listening(node)) == (False, ["127.0.0.1"])
    with running_node() as plain:
        plain.wait_until_active()
        assert listening(plain) == []


def test_the_page_shows_problems_and_boxes_and_changes_the_targets(node):
    node.set_parameter("target", "")
    with chromium() as browser, tab(browser) as page:
        page.goto(console_of(node).address)
        expect(page.locator("#problems")).to_contain_text("No images")
        with filming(node, lambda _: MUG_AND_APPLE):
            picture = page.get_by_alt_text("The camera's picture")
            expect(picture).to_be_visible()
            for label in ("apple", "mug"):
                page.get_by_label("Another target").fill(label)
                page.keyboard.press("Enter")
                expect(page.locator("#boxes")).to_contain_text(label)
            page.get_by_role("button", name="Remove apple").click()
            expect(page.locator("#boxes")).to_have_text(re.compile(r"^mug [\d.]+$"))
            expect(page.locator("#boxes div")).to_have_attribute(
                "style", "inset: 25% 62.5% 25% 12.5%;"
            )
            expect(page.locator("#problems")).not_to_contain_text("No images")
    assert [it.label for it in node.targets[-1].targets] == ["mug"]
    assert node.get_parameter("target") == "mug"


def test_an_agent_finds_and_sets_the_target(node):
    console = console_of(node)
    names = {it.name for it in console.by_mcp(lambda client: client.list_tools()).tools}
    assert names == {"find", "set_target", "remove_target"}
    assert console.tool("set_target", label="cucumber").structured_content["targets"] == [
        "cucumber"
    ]
    assert "is empty" in console.tool("set_target", label=" ").content[0].text
    with filming(node, lambda _: MUG_AND_APPLE):
        found = console.tool("find", label="apple", timeout_s=100, with_pictures=True)
        missed = console.tool("find", label="leftmost cucumber", timeout_s=3).structured_content
    assert found.structured_content["box"] == [100, 30, 140, 70]
    assert found.content[-1].type == "image"
    assert (missed["found"], "leftmost" in missed["reading"]) == (False, True)


def test_a_client_that_reads_nothing_holds_up_no_frame(node):
    console = console_of(node)
    console("set_target", label="mug")
    address, body = urlsplit(console.url), json.dumps({})
    head = f"Host: {address.netloc}\r\nAuthorization: Bearer {console.token}"
    request = f"POST /api/live HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    with socket.socket() as slow, filming(node, lambda _: MUG_AND_APPLE):
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        slow.connect((address.hostname, address.port))
        wait_until(lambda: console.post("live").status_code == 200)
        slow.sendall(request.encode() * 200)
        count = len(node.accepted)
        wait_until(lambda: len(node.accepted) > count + 30 and console("live").get("boxes"))


def test_it_asks_the_nodes_memory_and_lets_a_cleanup_free_the_models(tmp_path):
    steered = {**os.environ, "FAKE_MODELS": str(tmp_path)}
    with remembering(tmp_path, console_port=free_port(), env=steered, target="mug") as robot:
        console = console_of(robot.node)
        robot.drive([MUG], THERE[:2])
        (mug,) = robot.recall("mug").objects
        assert console.tool("recall", label="mug").structured_content["objects"][0]["id"] == mug.id
        console.tool("correct", id=mug.id, kind="is_not", value="mug")
        assert robot.recall("mug").objects == []
        assert console("plan")["picture"]
        assert robot.node.transition("deactivate") and robot.node.transition("cleanup")
        wait_until((tmp_path / "frees").exists)
        wait_until(lambda: "'configure'" in str(console("overview")["problems"]))
        assert "not configured" in console.post("inventory").text
