"""Prints the figures of docs/results.md on the console. Run it with nothing else running.

    ./run python benchmarks/console_speed.py search MEMORY.db LABEL...
    ./run python benchmarks/console_speed.py camera DATA/walks/kitchen --target mug

A search is timed in a real browser, from sending the form to the frame that shows the result. The
camera's rate is taken with the live view closed and open in turns, over whole rounds of a walk.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))

from cameras import TOPICS, WARM_UP_S, playing, stepping, with_full_depth
from soak_camera import MAP, read_film
from support import isolation
from support.console import chromium, console_of, free_port, tab
from support.nodes import running_node, wait_until
from support.robot import OWN_TF
from vision_msgs.msg import Detection2DArray

from zsoc_ros import Settings
from zsoc_ros.cli.console import warm_finder
from zsoc_ros.console.desk import Desk
from zsoc_ros.console.server import Server
from zsoc_ros.perception.memory import for_asking
from zsoc_ros.ros.transport import publishing_large_images
from zsoc_ros.support.heap import reuse_frame_memory

RATE_HZ = 30
# Returns the seconds until the cards are drawn, and until those in view have their pictures.
TIMED_SEARCH = """async (label) => {
  const results = document.getElementById("found"), started = performance.now();
  const until = async (holds) => {
    do await new Promise(requestAnimationFrame); while (!holds());
    return (performance.now() - started) / 1000;
  };
  const isInView = (it) => it.parentNode.getBoundingClientRect().top < innerHeight;
  const inView = () => [...results.querySelectorAll(".photo:not(.missing) img")].filter(isInView);
  document.getElementById("label").value = label;
  document.getElementById("search").requestSubmit();
  const cards = await until(() => results.ariaBusy === "false");
  if (results.querySelector(".error")) throw new Error(results.textContent);
  const hasPictures = () => inView().every((it) => it.src);
  return [cards, hasPictures() ? cards : await until(hasPictures)];
}"""


def search(chosen: argparse.Namespace) -> None:
    settings = Settings(memory_file=chosen.source, detector=chosen.detector, threads=chosen.threads)
    finder = warm_finder(for_asking(settings) or settings)
    server = Server(finder.settings, "127.0.0.1", 0)
    server.start(Desk(lambda: finder))
    print(
        "| Label | To the cards: median and longest | To their pictures | The server's CPU time |"
    )
    with chromium() as browser:
        for title in ("New", "Used before"):
            with tab(browser) as page:  # A new one, which has no pictures yet.
                with page.expect_response("**/api/plan"):
                    page.goto(f"{server.url}?token={server.token}")
                page.wait_for_selector("#found .card img[src]")
                time.sleep(1)
                started_s = time.process_time()
                times_s = [page.evaluate(TIMED_SEARCH, it) for it in chosen.labels]
                cpu_s = (time.process_time() - started_s) / len(times_s)
            columns = zip(*times_s, strict=True)
            cells = [f"{statistics.median(it):.2f} s and {max(it):.2f} s" for it in columns]
            print(f"| {title} | {' | '.join(cells)} | {cpu_s:.2f} s |", flush=True)


def camera(chosen: argparse.Namespace) -> None:
    reuse_frame_memory()
    film = with_full_depth(read_film(chosen.source, TOPICS))
    settings = {name: getattr(chosen, name) for name in ("target", "detector", "threads")}
    settings |= {"cameras": ["front"], "target_frame": MAP, "console_port": free_port()}
    counts: dict[str, list[int]] = {"closed": [], "open": []}
    round_s = len(film.takes) / RATE_HZ
    with (
        publishing_large_images(),
        running_node(real=True, ros_args=OWN_TF, **settings) as node,
        chromium() as browser,
        tab(browser) as page,
    ):
        results = node.collect(Detection2DArray, "zsoc/front/accepted")
        node.wait_until_active()
        with stepping(playing(node.client, film, ("front",)), RATE_HZ):
            wait_until(lambda: results)
            time.sleep(WARM_UP_S)
            for state in ("closed", "open", "open", "closed") * (chosen.rounds // 2):
                page.goto(console_of(node).address if state == "open" else "about:blank")
                page.wait_for_selector("#picture[src]") if state == "open" else time.sleep(1)
                before = len(results)
                time.sleep(round_s)
                counts[state].append(len(results) - before)
    for state, each in counts.items():
        rates = ", ".join(f"{it / round_s:.1f}" for it in each)
        print(f"Console {state}: {statistics.mean(each) / round_s:.1f} results a second ({rates})")
    print(f"Open against closed: {sum(counts['open']) / sum(counts['closed']):.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("search", "camera"))
    parser.add_argument("source", type=Path)
    parser.add_argument("labels", nargs="*")
    parser.add_argument("--target", default="mug")
    parser.add_argument("--rounds", type=int, default=6, help="Open, and as many closed.")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--detector", default=Settings().detector)
    arguments = parser.parse_args()
    isolation.isolate()
    (search if arguments.what == "search" else camera)(arguments)


if __name__ == "__main__":
    main()
