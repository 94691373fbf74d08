import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score
from support.clusters import clouds

from zsoc_ros.papers.thresholds.benchmark import hilander
from zsoc_ros.papers.thresholds.benchmark.hilander import Level, components, hierarchy, train_lander
from zsoc_ros.papers.thresholds.benchmark.methods import Split


def test_a_node_joins_its_likeliest_denser_neighbour_if_that_is_likely_enough():
    neighbours = torch.tensor([[1, 2], [0, 2], [0, 1], [4, 0], [3, 0]])
    # So the densities are 0.8, 0.5, 0.2, 0.1 and 0.3. Node 3 has two denser neighbours.
    chances = torch.tensor([[0.9, 0.9], [0.9, 0.6], [0.4, 0.8], [0.6, 0.5], [0.9, 0.4]])
    level = Level(None, neighbours, torch.ones(5, 2), None, None)
    assert level.densities(chances).tolist() == pytest.approx([0.8, 0.5, 0.2, 0.1, 0.3])
    assert components(level, chances, 0.45).tolist() == [0, 0, 0, 1, 1]
    assert components(level, chances, 0.85).tolist() == [0, 0, 1, 2, 3]


def test_the_levels_join_classes_that_one_graph_leaves_in_pieces():
    data = clouds(4, 60)
    labels = torch.from_numpy(data.labels)
    levels = list(hierarchy(data.vectors, lambda level: level.truth(labels), 1))
    (first, parents), (second, _), (last, _) = levels[0], levels[1], levels[-1]
    assert len(second.peaks) > 4
    assert sorted(labels[last.peaks].tolist()) == [0, 1, 2, 3]
    densities = first.densities(first.truth(labels))
    for parent, peak in enumerate(second.peaks):
        assert densities[peak] == densities[parents == parent].max()


def test_it_learns_to_cluster_classes_that_it_never_saw():
    network, test = train_lander([clouds(16, 12)], seed=0), clouds(10, 20, seed=1)
    assert adjusted_rand_score(test.labels, network.cluster(test.vectors, 0.5)) > 0.95
    assert len(network.cluster(np.repeat(test.vectors[:1], 2, axis=0), 0.5)) == 2


@pytest.mark.parametrize(("name", "count"), [("hilander", 1), ("hilander_joint", 2)])
def test_only_joint_training_sees_the_calibration_classes(monkeypatch, name, count):
    pools, seen = [clouds(4, 4), clouds(4, 4, seed=1)], []

    def train(given, seed):
        seen.extend(given)
        return train_lander(given, seed)

    monkeypatch.setattr(hilander, "STEPS", 1)
    monkeypatch.setattr(hilander, "train_lander", train)
    Split(pools[:1], pools[1:], None, 0).fit(name)
    assert seen == pools[:count]
