"""A chat server on 127.0.0.1 that misbehaves to order."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG, DRIP, FLOOD, NOT_CHAT = object(), object(), object(), object()


class Raw(NamedTuple):
    status: int
    content: bytes
    headers: dict | None = None


class Held(NamedTuple):
    """An answer that comes once `until` is set."""

    answer: object
    until: threading.Event


def cut_off(text):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "length"}
    return Raw(200, json.dumps({"choices": [choice]}).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"headers": dict(self.headers), "body": body, "path": self.path})
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        if callable(answer):
            answer = answer(body)
        if isinstance(answer, Held):
            answer.until.wait()
            answer = answer.answer
        with suppress(OSError):
            if answer is HANG:
                server.closing.wait()
            elif answer is DRIP:
                self._begin(200, 10**6)
                while not server.closing.wait(0.05):
                    self.wfile.write(b" ")
            elif answer is FLOOD:
                self._begin(200, 10**12)
                while not server.closing.is_set():
                    self.wfile.write(b" " * 100_000)
            elif isinstance(answer, Raw):
                self._begin(answer.status, len(answer.content), answer.headers)
                self.wfile.write(answer.content)
            elif answer is NOT_CHAT:
                self._send(200, {"hello": "world"})
            elif isinstance(answer, int):
                # Real servers quote the key that they refuse.
                self._send(answer, {"error": {"message": self.headers["Authorization"]}})
            else:
                self._send(
                    200, {"choices": [{"message": {"role": "assistant", "content": answer}}]}
                )

    def _begin(self, status, length, headers=None):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(length)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, status, document):
        content = json.dumps(document).encode()
        self._begin(status, len(content))
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def fake_llm(*answers, port=0):
    """Answer in turn with a text, an HTTP status, a fault or a function. The last one repeats."""
    server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
    server.answers, server.requests, server.closing = list(answers), [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()
