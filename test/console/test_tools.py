"""The MCP tools, with the SDK's own client."""

import asyncio
import base64
import io
import os
import sys
from pathlib import Path

import numpy as np
from mcp import Client, StdioServerParameters
from PIL import Image

ZSOC = str(Path(__file__).parents[1] / "support/fake_models_cli.py")


def pictures(result):
    blocks = (it for it in result.content if it.type == "image")
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(it.data)))) for it in blocks]


def test_each_tool_says_what_it_takes_and_whether_it_writes(console):
    tools = {it.name: it for it in console.by_mcp(lambda client: client.list_tools()).tools}
    reading = {name: it.annotations.read_only_hint for name, it in tools.items()}
    assert reading == {"recall": True, "inventory": True, "changes": True, "correct": False}
    assert tools["recall"].input_schema["required"] == ["label"]
    assert all(it.description and it.output_schema for it in tools.values())


def test_a_recall_gives_data_its_reading_and_pictures_on_request(console):
    console("save_room", name="kitchen", corners=[(2, 0), (4, 0), (4, 2), (2, 2)])
    plain = console.tool("recall", label="mug in the kitchen")
    (mug,) = plain.structured_content["objects"]
    assert plain.structured_content["reading"] == "'mug', in the room 'kitchen'"
    assert (mug["room"], round(mug["position"][1], 1), pictures(plain)) == ("kitchen", 0.5, [])
    assert mug["approach"]
    shown = console.tool("recall", label="mug", with_pictures=True)
    assert [it["scene"] for it in shown.structured_content["objects"]] == ["picture 1", "picture 2"]
    assert [it.mean(axis=(0, 1)).argmax() for it in pictures(shown)] == [2, 2]


def test_changes_come_with_a_picture_from_before_and_from_after(console):
    result = console.tool("changes", since="1d", with_pictures=True)
    (change,) = result.structured_content["changes"]
    assert (change["kind"], change["object"]["label"]) == ("gone", "apple")
    reds = [((it[..., 0] > 200) & (it[..., 1] < 60)).mean() > 0.02 for it in pictures(result)]
    assert reds == [True, False]


def test_a_refusal_reaches_the_agent_with_its_cause(console):
    result = console.tool("inventory", room="attic")
    assert (result.is_error, "there is no room 'attic'" in result.content[0].text) == (True, True)


def test_zsoc_mcp_serves_over_standard_input_and_output(path):
    flags = "--no-guard", "--fixed-threshold", "0.8"
    arguments = [ZSOC, "mcp", str(path), *flags]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def talk():
        async with Client(server) as client:
            before = (await client.call_tool("inventory", {"limit": 1})).structured_content
            name = {"id": before["objects"][0]["id"], "kind": "is", "value": "Bob's mug"}
            assert not (await client.call_tool("correct", name)).is_error
            return before, (await client.call_tool("inventory")).structured_content

    before, after = asyncio.run(talk())
    assert (before["counts"], len(before["objects"])) == ({"mug": 2}, 1)
    assert after["counts"] == {"mug": 1, "Bob's mug": 1}
