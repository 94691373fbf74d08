import numpy as np
import pytest
import torch
from support.clusters import clouds, train_briefly

from zsoc_ros.papers.thresholds.labelled import mae_comb, split_for_training, true_curves
from zsoc_ros.papers.thresholds.training import batches
from zsoc_ros.papers.thresholds.training.batches import mixture
from zsoc_ros.papers.thresholds.training.networks import balanced_loss, curve_loss
from zsoc_ros.papers.thresholds.training.trainer import Trainer
from zsoc_ros.thresholds.estimate import LEARNED, curves_from
from zsoc_ros.thresholds.features import SAMPLE_SIZE, SampleFeatures
from zsoc_ros.thresholds.opengcn import GRAPH_SIZE, OpenGcn


def test_theorem_1_the_densities_give_a_class_s_compactness():
    data = clouds(3, 200)
    cosines, own = data.vectors @ data.vectors.T, data.members[0]
    _, s_nbr = batches.densities(cosines, data.labels)
    others = len(cosines) - 1
    a_avg = (cosines.sum(axis=1) - 1) / others
    squared = others / (2 * len(own)) * (s_nbr[own].mean() + a_avg[own].mean())
    tpr_k = np.linalg.norm(data.vectors[own].mean(axis=0))
    assert np.sqrt(squared + 1 / len(own)) == pytest.approx(tpr_k, abs=1e-5)  # Equation 4
    assert np.sqrt(squared) == pytest.approx(tpr_k, abs=0.005)  # Equation 5, for large classes


def test_theorem_2_their_difference_gives_a_class_s_separation():
    data = clouds(3, 200)
    cosines, own = data.vectors @ data.vectors.T, data.members[0]
    s_avg, s_nbr = batches.densities(cosines, data.labels)
    negatives = cosines[own][:, data.labels != 0]
    share = (len(cosines) - 1) / negatives.shape[1]
    tnr_k = (1 - negatives).mean()
    assert 1 - share * (s_avg[own].mean() - s_nbr[own].mean()) == pytest.approx(tnr_k, abs=1e-5)


def test_the_order_of_the_nodes_does_not_matter():
    vectors = clouds(spread=1.5).vectors
    size = len(vectors)
    first, second = np.nonzero(~np.eye(size, dtype=bool))

    def outputs(order):
        features = SampleFeatures(vectors[order])
        inputs = features.nodes, features.edges(np.arange(size)), features.pairs(first, second)
        torch.manual_seed(0)
        network = OpenGcn(*(each.shape[-1] for each in inputs)).requires_grad_(False)
        nodes, edges, pairs = map(torch.from_numpy, inputs)
        states, logits = network.encode(nodes, edges), np.zeros((size, size))
        logits[first, second] = network.connect(
            states, *torch.tensor(np.array([first, second])), pairs
        )
        return logits, torch.stack(network.densities(states), dim=1).numpy()

    order = np.random.default_rng(0).permutation(size)
    (logits, densities), (moved_logits, moved_densities) = outputs(np.arange(size)), outputs(order)
    assert logits[first, second].std() > 1e-3
    np.testing.assert_allclose(moved_logits, logits[np.ix_(order, order)], atol=1e-4)
    np.testing.assert_allclose(moved_densities, densities[order], atol=1e-4)
    np.testing.assert_allclose(logits, logits.T, atol=1e-5)


def test_the_balanced_loss_weighs_both_sorts_alike_and_keeps_the_prior():
    data, rng = clouds(30, 4), np.random.default_rng(0)
    pairs = batches.sample_pairs(SampleFeatures(data.vectors), data.labels, np.arange(120), rng)
    share = 3 / 119
    assert float(pairs.weights @ pairs.same) == pytest.approx(share)
    assert float(pairs.weights.sum()) == pytest.approx(1, abs=0.02)
    # Knowing nothing, the best guess is the true share, and costs a coin's entropy on each sort.
    guess = torch.full_like(pairs.same, np.log(share / (1 - share)))
    assert float(balanced_loss(guess, pairs)) == pytest.approx(2 * np.log(2), abs=1e-3)
    assert all(balanced_loss(guess + off, pairs) > balanced_loss(guess, pairs) for off in (-1, 1))
    assert curve_loss(60 * pairs.same - 30, pairs) < 1e-4 < 0.3 < curve_loss(guess, pairs)


def test_a_pretraining_graph_has_four_of_each_class():
    data = clouds(100, 7)
    rows = batches.class_balanced_rows(data, np.random.default_rng(0))
    assert len(set(rows)) == GRAPH_SIZE
    assert set(np.unique(data.labels[rows], return_counts=True)[1]) == {4}


def test_mixtures_run_from_a_few_classes_to_hundreds():
    rng, pools = np.random.default_rng(0), [clouds(600, 3, size=16), clouds(2, 2, size=16)]
    worlds = [mixture(pools, rng) for _ in range(60)]
    counts = [len(each.members) for each in worlds]
    assert min(counts) <= 5 < 300 < max(counts) <= 500
    assert max(len(each.labels) for each in worlds) <= SAMPLE_SIZE
    assert all(np.allclose(np.linalg.norm(each.vectors, axis=1), 1) for each in worlds)


def test_training_carries_over_to_new_classes_and_tunes_the_head_alone(monkeypatch):
    train_briefly(monkeypatch, steps=60)
    (training,), (calibration,) = split_for_training([clouds(24)], seed=0)
    assert not set(training.labels) & set(calibration.labels)
    trainer, test = Trainer([training], [calibration], None, seed=0), clouds(spread=0.5, seed=1)
    pretrained, tuned = trainer.opengcn_without_fine_tuning(), trainer.opengcn()
    changed = {name.split(".")[0] for name in tuned if (tuned[name] != pretrained[name]).any()}
    assert changed == {"pair_head"}
    true = true_curves(test)
    for name, tensors in {"opengcn": tuned, "neighbours": trainer.neighbours()}.items():
        estimated = curves_from(LEARNED[name](SampleFeatures(test.vectors), tensors))
        assert mae_comb(estimated, true) < mae_comb(true_curves(training), true) / 2
