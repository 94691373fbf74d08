"""OpenGCN: a graph attention encoder on a full graph, a pair head and two density heads.

The paper's supplement gives these parts. Their inputs, depth and width are ours.
"""

import torch
from torch import Tensor, nn

from zsoc_ros.thresholds.weights_file import Tensors

GRAPH_SIZE = 256
_WIDTH = 32
_HEADS = 4
_LAYERS = 2
_PAIR_WIDTH = 48


class Standardise(nn.Module):
    """Gives each feature the mean 0 and the spread 1 that it had in training."""

    mean: Tensor
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, rows: Tensor) -> None:
        self.mean, self.spread = rows.mean(dim=0), rows.std(dim=0) + 1e-3

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.spread


class GraphAttention(nn.Module):
    """A GAT layer whose edges have features, which steer the attention and join the message."""

    def __init__(self, edge_size: int) -> None:
        super().__init__()
        self.value = nn.Linear(_WIDTH, _WIDTH)
        self.ends = nn.Linear(_WIDTH, 2 * _HEADS)
        self.edge = nn.Linear(edge_size, _HEADS, bias=False)
        self.out = nn.Linear(_WIDTH + _HEADS * edge_size, _WIDTH)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        """`edges` is nodes x features x nodes."""
        receiver, sender = self.ends(nodes).chunk(2, dim=1)
        scores = self.edge.weight @ edges + receiver[:, :, None] + sender.T
        attention = nn.functional.leaky_relu(scores, 0.2).softmax(dim=2)
        values = self.value(nodes).unflatten(1, (_HEADS, -1))
        messages = torch.einsum("ihj,jhv->ihv", attention, values), attention @ edges.mT
        return nodes + nn.functional.elu(self.out(torch.cat(messages, dim=2).flatten(1)))


class OpenGcn(nn.Module):
    def __init__(self, node_size: int, edge_size: int, pair_size: int) -> None:
        super().__init__()
        self.node_scale = Standardise(node_size)
        self.edge_scale = Standardise(edge_size)
        self.pair_scale = Standardise(pair_size)
        self.embed = nn.Linear(node_size, _WIDTH)
        self.layers = nn.ModuleList(GraphAttention(edge_size) for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(_WIDTH)
        self.pair_head = nn.Sequential(
            nn.Linear(pair_size + 2 * _WIDTH, _PAIR_WIDTH),
            nn.ReLU(),
            nn.Linear(_PAIR_WIDTH, _PAIR_WIDTH),
            nn.ReLU(),
            nn.Linear(_PAIR_WIDTH, 1),
        )
        self.average_density = nn.Linear(_WIDTH, 1)
        self.neighbourhood_density = nn.Linear(_WIDTH, 1)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "OpenGcn":
        network = cls(*(len(tensors[f"{part}_scale.mean"]) for part in ("node", "edge", "pair")))
        network.load_state_dict({name: torch.tensor(each) for name, each in tensors.items()})
        return network

    def encode(self, nodes: Tensor, edges: Tensor) -> Tensor:
        """`edges` is nodes x nodes x features."""
        states = self.embed(self.node_scale(nodes))
        edges = self.edge_scale(edges).mT.contiguous()
        for layer in self.layers:
            states = layer(states, edges)
        normalised: Tensor = self.norm(states)
        return normalised

    def connect(self, states: Tensor, first: Tensor, second: Tensor, pairs: Tensor) -> Tensor:
        """Return the log-odds that each pair is of one class, whichever end comes first."""
        a, b = states.index_select(0, first), states.index_select(0, second)
        inputs = torch.cat([self.pair_scale(pairs), (a + b) / 2, (a - b).abs()], dim=1)
        logits: Tensor = self.pair_head(inputs)[:, 0]
        return logits

    def densities(self, states: Tensor) -> tuple[Tensor, Tensor]:
        return self.average_density(states)[:, 0], self.neighbourhood_density(states)[:, 0]
