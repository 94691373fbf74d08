"""The optimiser's loop."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from zsoc_ros.progress import progress
from zsoc_ros.thresholds.weights_file import Tensors


def descend(
    parameters: Iterable[Tensor], loss: Callable[[], Tensor], steps: int, rate: float, title: str
) -> None:
    parameters = list(parameters)
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=0.05, foreach=True)
    warm_up = max(steps // 10, 1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1 - step / steps)
    )
    for _ in progress(range(steps), title):
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        schedule.step()


def tensors_of(network: nn.Module) -> Tensors:
    return {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
