"""Hands whole recordings to Ray, and gives back their results as one process would have.

Ray chooses the worker for each, and does it again if that worker dies.
"""

import logging
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ModelError, ZsocError
from zsoc_ros.settings import Settings, without_targets
from zsoc_ros.support.cache import code_key
from zsoc_ros.support.files import check_writable, scratch_folder
from zsoc_ros.support.progress import progress
from zsoc_ros.workers.cluster import import_ray, joined_cluster, local_cluster
from zsoc_ros.workers.options import Workers, core_count
from zsoc_ros.workers.worker import Job, Outcome, work

Item = TypeVar("Item")
Value = TypeVar("Value")

# For each worker. Results wait for the slowest before them, and this bounds how many do.
_ITEMS_AHEAD = 32
_PATIENCE_S = 10.0
_CANCEL_S = 3.0

log = logging.getLogger(__name__)


@contextmanager
def open_pool(workers: Workers, settings: Settings, item_count: int) -> Iterator["Pool"]:
    count, threads = min(workers.count or item_count, item_count), settings.threads
    if workers.address is None:
        threads = threads or max(core_count() // count, 1)
        cluster = local_cluster(count * threads)
    else:
        threads, cluster = threads or 1, joined_cluster(workers.address)
    # The workers get finished targets, so they need nothing of the LLM.
    settings = replace(
        without_targets(settings), threads=threads, negative_source="lexicon", llm_url=""
    )
    with cluster, ExitStack() as stack:
        yield Pool(settings, count, workers.count is None, stack)


class Pool:
    def __init__(self, settings: Settings, count: int, is_open: bool, stack: ExitStack) -> None:
        """With `is_open` the user gave no count. `stack` closes before the cluster does."""
        self._ray, self._settings, self._stack = import_ray(), settings, stack
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        wants_gpu = settings.device in (AUTO, "cuda") and settings.runtime != "openvino"
        self._count, self._share = share_out(
            nodes, count, settings.threads, is_open=is_open, wants_gpu=wants_gpu
        )
        self.has_gpus = bool(self._share["GPU"])
        self._group = self._reserve()
        self._running: list[Any] = []
        self._said_on_loading: set[tuple[int | None, str]] = set()
        stack.callback(self._cancel)

    def map(
        self,
        start: Callable[[Settings], Callable[[Item], Value]],
        items: Sequence[tuple[Path, Item]],
        out: Path | None = None,
    ) -> Generator[Value | ZsocError, None, None]:
        """Yield each item's value or fault in order, after what its work printed and logged.

        Each worker calls `start` once. It must see an item's path, and the folder `out`.
        """
        ray, marker = self._ray, None
        if out:
            check_writable(out)
            marker = self._stack.enter_context(scratch_folder(out))
        job = Job(start, self._settings, code_key("."), Path.cwd(), marker)
        packed_job = ray.put(packed(job))
        task = ray.remote(
            num_cpus=self._share["CPU"],
            num_gpus=self._share["GPU"],
            scheduling_strategy=ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy(
                self._group
            ),
            max_retries=1,
            max_calls=0,  # With a GPU, Ray would start a process for each call.
        )(work)
        unsent = iter(items)
        sent: deque[tuple[Path, Any]] = deque()
        for _ in progress(items, "Sources"):
            for path, item in islice(unsent, _ITEMS_AHEAD * self._count - len(sent)):
                sent.append((path, task.remote(packed_job, path, packed(item))))
                self._running.append(sent[-1][1])
            _, self._running = ray.wait(self._running, fetch_local=False)
            running = set(self._running)
            while sent and sent[0][1] not in running:
                yield self._result(*sent.popleft())

    def _reserve(self) -> Any:
        """A fixed set of places keeps the work with the processes that hold the models."""
        share = {name: amount for name, amount in self._share.items() if amount}
        group = self._ray.util.placement_group([share] * self._count)
        if not group.wait(_PATIENCE_S):
            log.warning("Waiting for other jobs to leave room for %d workers", self._count)
            while not group.wait(1):
                pass
        each = ", ".join(f"{amount:g} {name}" for name, amount in share.items())
        log.info("Workers: %d, each with %s", self._count, each)
        return group

    def _result(self, path: Path, reference: Any) -> Any:
        errors = self._ray.exceptions
        try:
            outcome: Outcome = self._ray.get(reference)
        except (errors.RayTaskError, errors.RaySystemError) as error:
            raise ZsocError(
                f"a worker cannot run zsoc_ros ({str(error).strip().splitlines()[-1]}); "
                "start Ray in an environment with this release, on every machine"
            ) from error
        except errors.RayError as error:
            is_memory = isinstance(error, errors.OutOfMemoryError)
            advice = "use fewer workers" if is_memory else "search it alone to see why"
            return ZsocError(f"two workers died on {path} ({type(error).__name__}); {advice}")
        news = [it for it in outcome.said_on_loading if it not in self._said_on_loading]
        self._said_on_loading.update(news)
        for level, text in (*news, *outcome.said):
            if level is None:
                sys.stdout.write(text)
            else:
                sys.stdout.flush()
                log.log(level, "%s", text)
        sys.stdout.flush()
        if isinstance(outcome.error, ModelError):
            raise outcome.error
        return outcome.error or outcome.value

    def _cancel(self) -> None:
        """As Ctrl-C does in one process, so that half-written files are cleared away."""
        # From the back, or a worker would go on to the next.
        for reference in reversed(self._running):
            self._ray.cancel(reference)
        if self._running:
            self._ray.wait(self._running, num_returns=len(self._running), timeout=_CANCEL_S)


def packed(value: object) -> bytes:
    """A worker unpacks these itself, so that it can say what fails, and owns its arrays."""
    return bytes(import_ray().cloudpickle.dumps(value))


def share_out(
    nodes: Sequence[dict[str, float]], count: int, threads: int, *, is_open: bool, wants_gpu: bool
) -> tuple[int, dict[str, float]]:
    """Return how many workers the nodes have room for, up to `count`, and what each takes.

    All get a GPU or none does, since a GPU's results differ a little.
    """
    cores = [int(node.get("CPU", 0) // threads) for node in nodes]
    gpus = [int(node.get("GPU", 0)) if wants_gpu else 0 for node in nodes]
    room, sharers = sum(cores), 0
    if gpu_count := sum(gpu for gpu, core in zip(gpus, cores, strict=True) if core):
        sharers = 1 if is_open else -(-count // gpu_count)
        room = sum(min(core, gpu * sharers) for gpu, core in zip(gpus, cores, strict=True))
    if not room:
        raise ZsocError(f"no machine of the cluster has {threads} cores for Ray; lower --threads")
    if room < count and not is_open:
        log.warning("The cluster has room for only %d workers", room)
    # Ray counts in ten-thousandths, and would round a third up.
    return min(count, room), {"CPU": threads, "GPU": sharers and 10_000 // sharers / 10_000}
