"""A console as its clients meet it: by HTTP, by MCP, and in a real browser."""

import asyncio
import os
import re
import shutil
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

PATIENCE_S = 120
ZSOC = [sys.executable, Path(__file__).parent / "fake_models_cli.py"]
PLAIN = ("--no-guard", "--fixed-threshold", "0.8")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Caller:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.address = f"{url}?token={token}"
        self._headers = {"Authorization": f"Bearer {token}"}

    def post(self, name, /, **fields):
        about = {"headers": self._headers, "timeout": PATIENCE_S, "trust_env": False}
        return httpx2.post(f"{self.url}api/{name}", json=fields, **about)

    def __call__(self, name, /, **fields):
        reply = self.post(name, **fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def by_mcp(self, work):
        """Return what `work` gets from the SDK's own client."""

        async def run():
            about = {"headers": self._headers, "timeout": PATIENCE_S, "trust_env": False}
            async with (
                httpx2.AsyncClient(**about) as http,
                Client(streamable_http_client(f"{self.url}mcp", http_client=http)) as client,
            ):
                return await work(client)

        return asyncio.run(run())

    def tool(self, name, /, **fields):
        return self.by_mcp(lambda client: client.call_tool(name, fields))


def console_of(node):
    """As its user would, from the node's log. Call it once the node answers."""
    url, path = re.search(r"The console is at (\S+), and its token is in (\S+)", node.log).groups()
    return Caller(url, Path(path).read_text().strip())


@contextmanager
def chromium():
    """Playwright drives the machine's own browser, and downloads none."""
    from playwright.sync_api import expect, sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        assert not os.environ.get("CI"), "CI must install a browser"
        pytest.skip("needs a browser: sudo apt-get install chromium")
    expect.set_options(timeout=PATIENCE_S * 1000)
    # No name resolves, so nothing but an address of this machine can be reached.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as driver:
        flags = [offline, "--no-proxy-server", "--disable-gpu"]
        yield (browser := driver.chromium.launch(executable_path=path, args=flags))
        browser.close()


@contextmanager
def tab(browser, **options):
    """A fault in the page's script, or a breach of its content policy, fails the test."""
    options = {"viewport": {"width": 1280, "height": 800}, "locale": "en-GB", **options}
    with browser.new_context(**options) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        yield page
        assert not faults
