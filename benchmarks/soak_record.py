"""What a soak has seen, and whether that passes."""

import time
from collections import Counter, defaultdict

import numpy as np

# No result, reply or end of a goal for this long is a hang.
HANG_S = 30.0
WARM_UP_SHARE = 0.2
# After the warm-up, how far the median of the last third may be above that of the first third.
MEMORY_RISE_MB = 30.0
AGE_RISE_MS = 50.0
# A soak in which one of these never happened has not tested it.
EVENTS = (
    "frames sent",
    "results",
    "target changes",
    "targets with negatives from the LLM",
    "targets with negatives from the lexicon",
    "goals that found",
    "goals that ended otherwise",
    "camera restarts",
    "bad frames sent",
    "bad frames skipped",
    "bursts of requests",
    "deactivations",
)
DEPTH_EVENTS = (
    "results with a position",
    "goals that gave a pose",
    "frames without depth",
    "frames without tf",
)
MEMORY_EVENTS = ("recalls that found", "recalls that found nothing", "erasures")


def expected_events(labels: list[str], *, has_depth: bool, has_memory: bool) -> tuple[str, ...]:
    own = [f"results that accept '{label}'" for label in labels]
    return (*EVENTS, *own, *DEPTH_EVENTS * has_depth, *MEMORY_EVENTS * has_memory)


class SoakError(Exception):
    """The soak cannot go on."""


class Record:
    def __init__(self, duration_s: float, events: tuple[str, ...] = EVENTS) -> None:
        self.duration_s, self._events = duration_s, events
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.memory_mb: list[tuple[float, float]] = []
        self.age_ms: list[tuple[float, float]] = []
        self.recall_ms: list[float] = []
        self.busy_s: dict[str, float] = {}
        self.last_result_s = 0.0
        self._started_s = time.monotonic()
        self._announced: dict[int, frozenset[str]] = {}
        self._decided: dict[int, Counter[frozenset[str]]] = defaultdict(Counter)
        self._revision = 0

    @property
    def now_s(self) -> float:
        return time.monotonic() - self._started_s

    def start(self) -> None:
        self._started_s = time.monotonic()

    def add_targets(self, message) -> None:
        self._announced[message.revision] = frozenset(each.label for each in message.targets)

    def add_decisions(self, message) -> None:
        self.last_result_s = self.now_s
        stamp = message.header.stamp
        self.age_ms.append((self.now_s, 1000 * (time.time() - stamp.sec) - stamp.nanosec / 1e6))
        self.counts["results"] += 1
        self.counts.update(
            {f"results that accept '{d.label}'" for d in message.decisions if d.accepted}
        )
        if message.decisions:
            self._decided[message.revision][frozenset(d.label for d in message.decisions)] += 1
        if message.revision < self._revision:
            self.faults.append(f"a result of revision {message.revision} came after a later one")
        self._revision = message.revision

    def add_positions(self, message) -> None:
        self.counts["results with a position"] += bool(message.detections)

    def report(self) -> bool:
        """Print the figures, and return whether they pass."""
        mixed = sum(
            count
            for revision, seen in self._decided.items()
            for labels, count in seen.items()
            if labels != self._announced.get(revision)
        )
        print(f"{'minutes':44}{self.now_s / 60:.1f}")
        for event in self._events:
            print(f"{event:44}{self.counts[event]}")
        print(f"{'results a second':44}{self.counts['results'] / self.now_s:.1f}")
        if self.recall_ms:
            median, most = np.median(self.recall_ms), max(self.recall_ms)
            print(f"{'a recall, ms':44}median {median:.0f}; most {most:.0f}")
        for who, busy_s in self.busy_s.items():
            print(f"{f'cores used by the {who}':44}{busy_s / self.now_s:.2f}")
        print(f"{'messages that mix targets':44}{mixed}")
        faults = [
            *self.faults,
            *(f"no {event}" for event in self._events if not self.counts[event]),
        ]
        faults += [f"{mixed} messages mix targets"] if mixed else []
        faults += self._trend("memory, MB", self.memory_mb, MEMORY_RISE_MB)
        faults += self._trend("output age, ms", self.age_ms, AGE_RISE_MS)
        print("\n".join(f"FAILED: {fault}" for fault in faults) or "Passed")
        return not faults

    def _trend(self, name: str, samples: list[tuple[float, float]], most_rise: float) -> list[str]:
        times_s, values = np.reshape(samples, (-1, 2)).T
        edges_s = np.linspace(WARM_UP_SHARE * self.duration_s, self.duration_s, 4)
        thirds = [values[np.digitize(times_s, edges_s) == third] for third in (1, 2, 3)]
        if not all(map(len, thirds)):
            return [f"too few samples of {name}"]
        medians, warm = [np.median(third) for third in thirds], np.concatenate(thirds)
        print(
            f"{name:44}medians by third {', '.join(f'{each:.0f}' for each in medians)}; "
            f"99th percentile {np.percentile(warm, 99):.0f}; most {warm.max():.0f}"
        )
        rise = medians[-1] - medians[0]
        return [f"{name} rose by {rise:.0f}, past {most_rise:g}"] if rise > most_rise else []
