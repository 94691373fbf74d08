"""Hi-LANDER, after Xing et al., Learning Hierarchical Graph Neural Networks for Image Clustering.

One network judges the edges of a k-NN graph. Each node joins its surest denser neighbour, the
components become the nodes of the next level, and so on until nothing joins.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn
from torch.nn import functional

from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.papers.thresholds.labelled import LabelledVectors
from zsoc_ros.papers.thresholds.training.networks import optimise, seeded
from zsoc_ros.thresholds.features import SAMPLE_SIZE
from zsoc_ros.thresholds.opengcn import Standardise

_K = 5
_WIDTH = 32
_HEADS = 4
_MOST_LEVELS = 10
_HIERARCHIES = 12
_MOST_OF_A_CLASS = SAMPLE_SIZE // 8
STEPS = 200
_RATE = 0.01


class Level(NamedTuple):
    """A k-NN graph. Whatever belongs to its edges has the shape nodes x k."""

    peaks: Tensor
    """The row of the embedding that stands for each node."""
    neighbours: Tensor
    cosines: Tensor
    nodes: Tensor
    edges: Tensor
    """With `nodes`, the network's inputs. They say only how the vectors lie to each other: given
    the vectors themselves, as in the paper, it learned a small set's classes by heart."""

    @classmethod
    def of(cls, vectors: Tensor, peaks: Tensor, means: Tensor) -> "Level":
        """`means` has for each node the mean of those that it took in."""
        own = vectors[peaks]
        cosines, neighbours = (own @ own.T).fill_diagonal_(-2).topk(min(_K, len(own) - 1))
        is_near = torch.eye(len(own)).scatter(1, neighbours, 1)
        views = map(functional.normalize, (means, is_near @ means, is_near))
        edges = [cosines, *((each @ each.T).gather(1, neighbours) for each in views)]
        nodes = [cosines[:, 0], cosines.mean(dim=1), cosines[:, -1], means.norm(dim=1)]
        return cls(peaks, neighbours, cosines, torch.stack(nodes, -1), torch.stack(edges, -1))

    def densities(self, chances: Tensor) -> Tensor:
        """`chances` says for each edge how likely its ends are of one class."""
        return ((2 * chances - 1) * self.cosines).mean(dim=1)

    def leads_uphill(self, densities: Tensor) -> Tensor:
        return densities[:, None] <= densities[self.neighbours]

    def truth(self, labels: Tensor) -> Tensor:
        own = labels[self.peaks]
        return (own[:, None] == own[self.neighbours]).float()


def components(level: Level, chances: Tensor, least_chance: float) -> Indices:
    """Link each node to its likeliest neighbour among those that are at least as dense."""
    allowed = level.leads_uphill(level.densities(chances)) & (chances >= least_chance)
    best = chances.where(allowed, -1).argmax(dim=1, keepdim=True)
    is_linked, size = allowed.any(dim=1), len(chances)
    links = np.flatnonzero(is_linked), level.neighbours.gather(1, best)[is_linked, 0].numpy()
    graph = coo_array((np.ones(len(links[0])), links), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


def hierarchy(
    embeddings: Floats, judge: Callable[[Level], Tensor], least_chance: float
) -> Iterator[tuple[Level, Indices]]:
    """Yield each level, with the component in which each of its nodes ends up."""
    vectors = torch.tensor(embeddings)
    level = Level.of(vectors, torch.arange(len(vectors)), vectors)
    for _ in range(_MOST_LEVELS):
        chances = judge(level)
        parents = components(level, chances, least_chance)
        yield level, parents
        count = int(parents.max()) + 1
        if count in (1, len(parents)):
            return
        densest_first = level.densities(chances).argsort(descending=True, stable=True)
        peaks = densest_first[np.unique(parents[densest_first.numpy()], return_index=True)[1]]
        index = torch.from_numpy(parents)
        sums = torch.zeros(count, vectors.shape[1]).index_add(0, index, vectors[level.peaks])
        level = Level.of(vectors, level.peaks[peaks], sums / index.bincount()[:, None])


class Lander(nn.Module):
    """A GAT layer, and an MLP that gives the log-odds of each edge. All levels share them."""

    def __init__(self, levels: Sequence[Level]) -> None:
        """The `levels` give the inputs' sizes and scales."""
        super().__init__()
        nodes = torch.cat([level.nodes for level in levels])
        edges = torch.cat([level.edges.flatten(0, 1) for level in levels])
        self.node_scale, self.edge_scale = Standardise(nodes.shape[1]), Standardise(edges.shape[1])
        self.node_scale.fit(nodes)
        self.edge_scale.fit(edges)
        self.value = nn.Linear(nodes.shape[1], _WIDTH)
        self.ends = nn.Linear(_WIDTH, 2 * _HEADS)
        self.out = nn.Linear(2 * _WIDTH, _WIDTH)
        self.edge_head = nn.Sequential(
            nn.Linear(2 * _WIDTH + edges.shape[1], _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1)
        )

    def forward(self, level: Level) -> Tensor:
        values, near = self.value(self.node_scale(level.nodes)), level.neighbours
        receiver, sender = self.ends(values).chunk(2, dim=1)
        attention = functional.leaky_relu(receiver[:, None] + sender[near], 0.2).softmax(dim=1)
        messages = (attention[..., None] * values[near].unflatten(2, (_HEADS, -1))).sum(dim=1)
        states = self.out(torch.cat([values, messages.flatten(1)], dim=1)).relu()
        ends = torch.broadcast_tensors(states[:, None], states[near])
        logits: Tensor = self.edge_head(torch.cat([*ends, self.edge_scale(level.edges)], dim=2))
        return logits[..., 0]

    def loss(self, level: Level, same: Tensor) -> Tensor:
        """Only the edges that lead uphill can become links, so only those count."""
        logits, densities = self(level), level.densities(same)
        errors = functional.binary_cross_entropy_with_logits(logits, same, reduction="none")
        on_densities = functional.mse_loss(level.densities(logits.sigmoid()), densities)
        return (errors * level.leads_uphill(densities)).mean() + on_densities

    @torch.inference_mode()
    def cluster(self, embeddings: Floats, least_chance: float) -> Indices:
        labels = np.arange(len(embeddings))
        for _, parents in hierarchy(embeddings, lambda level: self(level).sigmoid(), least_chance):
            labels = parents[labels]
        return labels


def train_lander(pools: Sequence[LabelledVectors], seed: int) -> Lander:
    """Learn from the levels that the true classes give, on random subsets of each pool."""
    rng = np.random.default_rng(seed)
    examples = [
        each for pool in pools for _ in range(_HIERARCHIES) for each in _examples(pool, rng)
    ]
    with seeded(seed):
        network = Lander([level for level, _ in examples])

        def loss() -> Tensor:
            return network.loss(*examples[rng.integers(len(examples))])

        optimise(network.parameters(), loss, STEPS, _RATE, "Training Hi-LANDER")
    return network


def _examples(pool: LabelledVectors, rng: np.random.Generator) -> Iterator[tuple[Level, Tensor]]:
    classes = rng.permutation(len(pool.members))[: max(len(pool.members) // 2, 2)]
    rows = np.concatenate([pool.members[each][:_MOST_OF_A_CLASS] for each in classes])
    data = pool.take(rows[:SAMPLE_SIZE])
    labels = torch.from_numpy(data.labels)
    for level, _ in hierarchy(data.vectors, lambda level: level.truth(labels), 1):
        yield level, level.truth(labels)
