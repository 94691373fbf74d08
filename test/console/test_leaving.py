"""The serving commands end cleanly, whatever their threads are doing."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support.console import PLAIN, ZSOC, Caller


def started(*arguments, stuck_at=""):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = {**os.environ, "STUCK_AT": stuck_at}
    return subprocess.Popen([*ZSOC, *arguments, *PLAIN], env=environment, text=True, **pipes)


def caller(process):
    return Caller(*re.search(r"(http\S+)\?token=(\S+)", process.stdout.readline()).groups())


def test_ctrl_c_ends_the_console_in_the_middle_of_a_question(path):
    process = started("console", path, "--port", "0", stuck_at="text")
    with process, ThreadPoolExecutor() as pool:
        pool.submit(caller(process).post, "recall", label="sticky tape")
        assert "stuck\n" in process.stderr
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 128 + signal.SIGINT


def test_a_console_at_rest_leaves_the_memory_as_one_file(path):
    with started("console", path, "--port", "0") as process:
        assert caller(process)("recall", label="mug")["objects"]
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 128 + signal.SIGTERM
    assert [*path.parent.glob("memory.db*")] == [path]


def test_an_agent_may_hang_up_while_the_models_load(path):
    with started("mcp", path, stuck_at="import") as process:
        assert "stuck\n" in process.stderr
        process.stdin.close()
    assert process.returncode == 0
