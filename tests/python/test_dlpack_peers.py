"""GPU memory shared with PyTorch and CuPy, which work on streams of their own.

Each test of order keeps the first stream busy for long, so that a missing wait would show as a wrong value. Everything
runs once beforehand, since compiling a kernel or allocating memory can wait for the whole device, and hide the race.
"""

import numpy as np
import pytest
import tenure as tn

COUNT = 2**22


class Torch:
    def __init__(self):
        self.module = torch = pytest.importorskip("torch")
        if not torch.cuda.is_available():
            pytest.skip("this PyTorch has no CUDA")
        self.from_dlpack = torch.from_dlpack

    def stream(self, is_default):
        cuda = self.module.cuda
        return cuda.stream(cuda.default_stream() if is_default else cuda.Stream())

    def upload(self, a):
        return self.module.tensor(a, device="cuda:0")

    def download(self, array):
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()

    def stay_busy(self):
        self.module.cuda._sleep(200_000_000)


class CuPy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy")
        self.from_dlpack, self.upload, self.download = cupy.from_dlpack, cupy.asarray, cupy.asnumpy
        source = (
            'extern "C" __global__ void spin() { long long start = clock64(); while (clock64() - start < 200000000); }'
        )
        self.spin = cupy.RawKernel(source, "spin")

    def stream(self, is_default):
        return self.module.cuda.Stream.null if is_default else self.module.cuda.Stream(non_blocking=True)

    def address(self, array):
        return array.data.ptr

    def stay_busy(self):
        self.spin((1,), (1,), ())


@pytest.fixture(scope="module", params=[Torch, CuPy])
def library(request, cuda):
    return request.param()


@pytest.fixture(params=["own stream", "default stream"])
def peer(request, library):
    with library.stream(request.param == "default stream"):
        yield library


def stay_busy(cuda):
    tn.eval(tn.sum(tn.sin(tn.arange(2**33, device=cuda) * 0.5)))


def assert_filled(a, value):
    assert (a.min(), a.max()) == (value, value)


@pytest.mark.parametrize("dtype", "bool uint8 int16 int64 float16 float32 float64 complex64 complex128".split())
def test_dtypes_and_strides_without_a_copy(cuda, library, dtype):
    a = np.arange(35).reshape(5, 7).astype(dtype)
    theirs = library.upload(a)[1:, 1::2].T
    x = tn.from_dlpack(theirs)
    assert x.device == cuda
    np.testing.assert_array_equal(np.asarray(x + x), (a + a)[1:, 1::2].T, strict=True)
    assert library.address(library.from_dlpack(x)) == library.address(theirs)

    y = tn.asarray(a, device=cuda)
    whole, part = library.from_dlpack(y), library.from_dlpack(y[1:, 1::2].T)
    np.testing.assert_array_equal(library.download(part), a[1:, 1::2].T, strict=True)
    assert library.address(part) - library.address(whole) == 8 * a.itemsize


def test_bfloat16(cuda):
    torch = Torch().module
    theirs = torch.from_dlpack(tn.asarray([1.5, -2.0], dtype=tn.bfloat16, device=cuda))
    assert theirs.dtype == torch.bfloat16
    assert tn.from_dlpack(theirs * 2).tolist() == [3, -4]


def test_the_borrower_waits_for_tenure(cuda, peer):
    zeros = tn.asarray(np.zeros(COUNT, np.float32), device=cuda)
    for value in (1, 2, 3):
        stay_busy(cuda)
        assert_filled(peer.download(peer.from_dlpack(zeros + value) * 2), 2 * value)


def test_tenure_waits_for_the_lender(cuda, peer):
    theirs = peer.upload(np.zeros(COUNT, np.float32))
    for value in (1, 2, 3):
        peer.stay_busy()
        theirs += 1
        assert_filled(np.asarray(tn.from_dlpack(theirs) * 2), 2 * value)


def test_lent_memory_is_not_reused_while_the_borrower_reads_it(cuda, peer):
    zeros = tn.asarray(np.zeros(COUNT, np.float32), device=cuda)
    for value in (1, 2, 3):
        theirs = peer.from_dlpack(zeros + value)
        peer.stay_busy()
        doubled = theirs * 2
        del theirs
        tn.eval(zeros - 7)
        assert_filled(peer.download(doubled), 2 * value)


def test_borrowed_memory_is_not_reused_while_tenure_reads_it(cuda, peer):
    zeros = peer.upload(np.zeros(COUNT, np.float32))
    for value in (1, 2, 3):
        x = tn.from_dlpack(zeros + value)
        stay_busy(cuda)
        doubled = x * 2
        del x
        reusing = zeros - 7
        assert_filled(np.asarray(doubled), 2 * value)
        assert_filled(peer.download(reusing), -7)


def test_asarray_takes_a_snapshot(cuda, peer):
    theirs = peer.upload(np.zeros(COUNT, np.float32))
    for value in (0, 1, 2):
        stay_busy(cuda)
        x = tn.asarray(theirs)
        theirs += 1
        assert x.device == cuda
        assert_filled(np.asarray(x), value)


def test_exchanges_within_a_stream_of_tenure(cuda, peer):
    theirs = peer.upload(np.zeros(COUNT, np.float32))
    for value in (1, 2, 3):
        peer.stay_busy()
        theirs += 1
        with tn.Stream(cuda):
            x = tn.from_dlpack(theirs)
            stay_busy(cuda)
            doubled = x * 2
        # The result was made on another stream than the one that lends it.
        assert_filled(peer.download(peer.from_dlpack(doubled) + 1), 2 * value + 1)


def test_moving_to_the_host(cuda, library):
    theirs = library.upload(np.arange(3))
    x = tn.from_dlpack(theirs, device="cpu")
    assert (x.device, x.tolist()) == ("cpu", [0, 1, 2])
    with pytest.raises(ValueError, match="copy is False"):
        tn.from_dlpack(theirs, device="cpu", copy=False)


def test_stream_numbers(cuda):
    x = tn.arange(3, device=cuda)
    assert x.__dlpack_device__() == (2, 0)
    for stream in (None, -1, 1, 2):
        assert "dltensor" in repr(x.__dlpack__(stream=stream))
    for stream in (0, -2):
        with pytest.raises(ValueError, match="no stream"):
            x.__dlpack__(stream=stream)


def test_writes_reach_the_lender_and_the_borrower(cuda, peer):
    theirs = peer.upload(np.zeros(COUNT, np.float32))
    own = tn.asarray(np.zeros(COUNT, np.float32), device=cuda)
    for x, other in ((tn.from_dlpack(theirs), theirs), (own, peer.from_dlpack(own))):
        for value in (3, 6, 9):
            peer.stay_busy()
            other += 1
            before = other * 1
            x += 2
            assert_filled(peer.download(other * 1), value)
            assert_filled(peer.download(before), value - 2)


def test_a_reversed_view_is_packed(cuda, library):
    assert library.download(library.from_dlpack(tn.flip(tn.arange(3, device=cuda)))).tolist() == [2, 1, 0]


@pytest.mark.parametrize("lender", ["tenure", "torch"])
def test_the_end_of_a_loan_leaves_a_graph_capture_alone(cuda, lender):
    torch = Torch().module
    values = torch.ones(1000, device="cuda:0")
    if lender == "tenure":
        shared = torch.from_dlpack(tn.ones(1000, device=cuda) * 2)
    else:
        shared = tn.from_dlpack(values + 1)
        tn.eval(shared * 2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled = values * 2
        del shared
        result = doubled + 1
    graph.replay()
    assert_filled(result.cpu().numpy(), 3)
    assert float(tn.sum(tn.ones(1000, device=cuda) * 2)) == 2000
