import os
import pty
import subprocess
import sys
from contextlib import suppress


def test_results_reach_their_file_while_a_terminal_shows_the_bar():
    program = (
        "from zsoc_ros.support.progress import progress\n"
        "for n in progress('ab', 'Letters'): print(n)"
    )
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-c", program],
        env={**os.environ, "TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=terminal,
        check=True,
    )
    assert done.stdout == b"a\nb\n"
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # It comes in pieces, and a closed terminal ends with an error.
        while piece := os.read(screen, 10_000):
            shown += piece
    os.close(screen)
    assert b"Letters" in shown
