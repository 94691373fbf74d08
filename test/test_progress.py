import os
import pty
import subprocess
import sys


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
    assert b"Letters" in os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)
