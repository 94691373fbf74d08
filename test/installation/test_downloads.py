"""Downloads, from a server on this machine that answers as the hub and GitHub do."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub.constants
import pytest

from zsoc_ros import Settings, ZsocError
from zsoc_ros.installation.preparation import prepare
from zsoc_ros.models import hub
from zsoc_ros.models.detectors import yolo_weights as locating
from zsoc_ros.models.encoders.checkpoint import find_checkpoint
from zsoc_ros.settings import DEFAULT_MODEL, EARLIER_MODEL

ZSOC = Path(__file__).parents[2] / "scripts/zsoc"
OLD, NEW = "a" * 40, "b" * 40


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        *_, revision, name = self.path.split("/")
        revision = self.server.main if revision == "main" else revision
        body = self.server.files.get(name, lambda _: None)(revision)
        self.send_response(404 if body is None else 200)
        if body is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", revision)
        self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        body = self.do_HEAD()
        if not self.server.may_send.is_set():
            self.server.is_stalled.set()
            self.server.may_send.wait()
        else:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """`files` maps a name to a function from the revision to the content."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.main, server.asked = OLD, []
        server.may_send, server.is_stalled = threading.Event(), threading.Event()
        server.may_send.set()
        server.files = {"one": str.encode, "two": str.encode}
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "shared"))
        monkeypatch.setattr(locating, "RELEASE_URL", f"{url}/release")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.may_send.set()
        server.shutdown()


def test_a_repository_stays_at_its_first_revision_even_in_a_copy(server, tmp_path):
    assert hub.fetch("some/clip", ["one"], Settings(model_dir=tmp_path / "a")).read_text() == OLD
    server.main = NEW
    shutil.move(tmp_path / "a", tmp_path / "b")
    folder = hub.fetch_all("some/clip", ["one", "two"], Settings(model_dir=tmp_path / "b"))
    assert [(folder / name).read_text() for name in ("one", "two")] == [OLD, OLD]
    assert hub.fetch("some/clip", ["one"], Settings(model_dir=tmp_path / "c")).read_text() == NEW


@pytest.mark.parametrize("repo", [DEFAULT_MODEL, EARLIER_MODEL, locating.FALLBACK_DETECTOR[3:]])
def test_the_documented_models_are_pinned(server, tmp_path, repo):
    assert hub.fetch(repo, ["one"], Settings(model_dir=tmp_path)).read_text() != server.main


def test_what_the_shared_cache_has_is_copied_as_a_plain_file(server, tmp_path):
    assert hub.fetch("some/clip", ["one"], Settings()).is_relative_to(tmp_path / "shared")
    server.main, server.asked[:] = NEW, []
    settings = Settings(model_dir=tmp_path / "models")
    copy = hub.fetch("some/clip", ["one"], settings)
    assert (copy.read_text(), copy.is_symlink(), server.asked) == (OLD, False, [])
    assert hub.fetch("some/clip", ["absent", "two"], settings).read_text() == OLD


def test_a_tokenizer_from_the_hub_lies_beside_the_weights(server, tmp_path):
    config = {
        "model_cfg": {"text_cfg": {"hf_tokenizer_name": "some/other"}},
        "preprocess_cfg": {"mean": 0, "std": 1},
    }
    names = ("open_clip_model.safetensors", "tokenizer.json", "tokenizer_config.json")
    server.files = dict.fromkeys(names, str.encode)
    server.files["open_clip_config.json"] = lambda _: json.dumps(config).encode()
    checkpoint = find_checkpoint(Settings(model="hf-hub:some/clip", model_dir=tmp_path))
    assert checkpoint.weights.with_name("tokenizer.json").read_text() == OLD


def test_without_a_network_a_missing_file_is_named_after_one_try(server, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    server.shutdown()
    server.server_close()
    with pytest.raises(ZsocError, match=r"cannot get one of some/clip .*zsoc prepare"):
        hub.fetch("some/clip", ["one", "two"], Settings(model_dir=tmp_path))
    with pytest.raises(ZsocError, match=r"cannot get yolo26n\.pt .*zsoc prepare"):
        locating.find_yolo_weights(Settings(model_dir=tmp_path))
    assert pauses == []


def test_yolo_weights_are_kept_only_with_the_published_digest(server, tmp_path, yolo_weights):
    settings = Settings(model_dir=tmp_path / "models")
    server.files = {"yolo26n.pt": lambda _: b"<html>Log in to this wifi</html>"}
    with pytest.raises(ZsocError, match="another SHA-256"):
        locating.find_yolo_weights(settings)
    assert list((tmp_path / "models").iterdir()) == []
    server.files = {"yolo26n.pt": lambda _: yolo_weights.read_bytes()}
    assert locating.find_yolo_weights(settings).read_bytes() == yolo_weights.read_bytes()


def test_what_a_killed_prepare_leaves_is_gone_after_the_next(server, tmp_path):
    config = json.dumps({"preprocess_cfg": {"mean": 0, "std": 1}}).encode()
    server.files = {
        "open_clip_config.json": lambda _: config,
        "open_clip_model.safetensors": str.encode,
    }
    folder = tmp_path / "models"
    hub.fetch("some/clip", ["open_clip_config.json"], Settings(model_dir=folder))
    server.may_send.clear()
    flags = f"--model hf-hub:some/clip --detector none --model-dir {folder} --download-only"
    environment = {**os.environ, "HF_ENDPOINT": huggingface_hub.constants.ENDPOINT}
    with subprocess.Popen(
        [sys.executable, ZSOC, "prepare", *flags.split()], env=environment
    ) as run:
        was_downloading = server.is_stalled.wait(120)
        run.kill()
    assert was_downloading and list(folder.rglob("*.incomplete"))
    (folder / "openvino/.zsoc-scratch-killed/clip-1").mkdir(parents=True)
    server.may_send.set()
    prepare(
        Settings(model="hf-hub:some/clip", detector="none", model_dir=folder), download_only=True
    )
    assert sorted(path.name for path in (folder / "hub/some--clip").rglob("*")) == [
        "open_clip_config.json",
        "open_clip_model.safetensors",
        "revision.txt",
    ]
    assert not list(folder.rglob(".zsoc-scratch-*"))
