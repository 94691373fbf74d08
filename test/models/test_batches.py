import pytest
import torch

from zsoc_ros import ZsocError
from zsoc_ros.models.devices import Batcher

NO_MEMORY = [
    torch.cuda.OutOfMemoryError(),
    RuntimeError(
        'NVML_SUCCESS == r INTERNAL ASSERT FAILED at "/opt/pytorch/pytorch/c10/cuda/'
        'CUDACachingAllocator.cpp":841, please report a bug to PyTorch. '
    ),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
    RuntimeError("CUDA error: out of memory"),
]
PERHAPS_NO_MEMORY = [
    RuntimeError("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`"),
    RuntimeError("GET was unable to find an engine to execute this computation"),
]


class Doubler:
    def __init__(self, room=99, error=torch.cuda.OutOfMemoryError):
        self.room, self.error, self.sizes = room, error, []

    def __call__(self, batch):
        if len(batch) > self.room:
            raise self.error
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


@pytest.mark.parametrize("error", [*NO_MEMORY, *PERHAPS_NO_MEMORY])
def test_running_out_of_memory_halves_the_batch_for_good_and_warns(caplog, error):
    network, inputs = Doubler(5, error), torch.rand(11, 3)
    batcher = Batcher(network, pads=True)
    for _ in range(2):
        assert torch.equal(batcher.run(inputs), 2 * inputs)
    assert network.sizes == [4] * 6
    assert [message[-1] for message in caplog.messages] == ["8", "4"]


@pytest.mark.parametrize("error", NO_MEMORY)
def test_no_room_for_one_is_an_error(error):
    with pytest.raises(ZsocError, match="out of memory"):
        Batcher(Doubler(0, error), pads=True).run(torch.rand(3, 3))


@pytest.mark.parametrize(
    ("room", "error"),
    [(2, RuntimeError("CUDA error: an illegal memory access")), (0, PERHAPS_NO_MEMORY[0])],
)
def test_another_fault_keeps_its_own_words(room, error):
    with pytest.raises(RuntimeError) as raised:
        Batcher(Doubler(room, error), pads=True).run(torch.rand(3, 3))
    assert raised.value is error
