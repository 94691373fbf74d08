"""A real model behind a real OpenAI-compatible server, on 127.0.0.1."""

import os
import socket
import subprocess
import sys
import time

import pytest
from huggingface_hub import snapshot_download
from support.fakes import fake_finder

from zsoc_ros import Settings
from zsoc_ros.targets.negatives import usable
from zsoc_ros.targets.replies import parse_names
from zsoc_ros.targets.wordnet import wordnet

pytestmark = pytest.mark.needs_weights


@pytest.fixture(scope="module")
def llm_settings():
    patterns = ["*.json", "*.txt", "model.safetensors"]
    model = snapshot_download("HuggingFaceTB/SmolLM2-360M-Instruct", allow_patterns=patterns)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    serve = ["serve", model, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    command = [sys.executable, "-m", "transformers.cli.transformers", *serve]
    with subprocess.Popen(command, env={**os.environ, "HF_HUB_OFFLINE": "1"}) as server:
        try:
            deadline_s = time.monotonic() + 300
            while not _listens(port):
                assert server.poll() is None and time.monotonic() < deadline_s
                time.sleep(0.2)
            yield {
                "llm_url": f"http://127.0.0.1:{port}/v1",
                "llm_model": model,
                "llm_timeout_s": 300,
            }
        finally:
            server.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_its_answer_to_the_real_question_becomes_the_targets_negatives(
    llm_settings, tmp_path, monkeypatch
):
    answers = []

    def overheard(*arguments, **options):
        answers.extend(names := parse_names(*arguments, **options))
        return names

    monkeypatch.setattr("zsoc_ros.targets.llm.parse_names", overheard)
    target = fake_finder(**llm_settings, cache_dir=tmp_path).set_target("cat")
    assert target.source == "llm"
    own = set(answers) & set(target.negatives)
    assert sum(wordnet().may_be(name, {"animal"}) for name in own) >= 3, answers
    assert len(usable("cat", target.negatives)) == Settings().negative_count
