import pytest
import torch

from zsoc_ros import ZsocError
from zsoc_ros.models.devices import Batcher


class Doubler:
    def __init__(self, room=99):
        self.room, self.sizes = room, []

    def __call__(self, batch):
        if len(batch) > self.room:
            raise torch.cuda.OutOfMemoryError
        self.sizes.append(len(batch))
        return 2 * batch


def test_only_sizes_that_were_warmed_up_occur():
    network = Doubler()
    batcher = Batcher(network, pads=True)
    batcher.warm_up(torch.zeros(3))
    warmed = set(network.sizes)
    for count in range(1, 70):
        inputs = torch.rand(count, 3)
        assert torch.equal(batcher.run(inputs), 2 * inputs)
    assert set(network.sizes) == warmed == {1, 2, 4, 8, 16, 32}


def test_running_out_of_memory_halves_the_batch_for_good_and_warns(caplog):
    network, inputs = Doubler(room=5), torch.rand(11, 3)
    batcher = Batcher(network, pads=True)
    for _ in range(2):
        assert torch.equal(batcher.run(inputs), 2 * inputs)
    assert network.sizes == [4] * 6
    assert [message[-1] for message in caplog.messages] == ["8", "4"]


def test_no_room_for_one_is_an_error():
    with pytest.raises(ZsocError, match="out of memory"):
        Batcher(Doubler(room=0), pads=True).run(torch.rand(3, 3))
