"""Pickles of protocol 5: which copies are made, and that sharing memory never changes a value."""

import pickle
import tracemalloc

import numpy as np
import pytest
import tenure as tn

A = np.arange(1 << 18, dtype=np.float32).reshape(512, 512)
DTYPES = [value for value in vars(tn).values() if isinstance(value, tn.DType)]


def dump(x):
    buffers = []
    return pickle.dumps(x, 5, buffer_callback=buffers.append), buffers


def address(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_travels_out_of_band(device, dtype):
    x = tn.asarray(A.astype(np.int32) % 97, device=device)
    if tn.isdtype(dtype, "field") and (degree := tn.field_info(dtype).degree) > 1:
        x = x.reshape(256, -1, degree)
    x = x.astype(dtype)
    for original in (x, x.T[::-1], x[3:], x[0, 0], x[:0]):
        header, buffers = dump(original)
        assert len(header) < 200
        for frames in (buffers, [bytes(buffer) for buffer in buffers], [bytearray(buffer) for buffer in buffers]):
            restored = pickle.loads(header, buffers=frames)
            assert (restored.shape, restored.dtype, restored.device) == (original.shape, dtype, device)
            assert (restored == original).all()


def test_a_cpu_tensor_is_its_own_buffer():
    x = tn.asarray(A, device="cpu")
    own_address = np.from_dlpack(x).ctypes.data
    tn.reset_stats("cpu")
    live_bytes = tn.stats("cpu")["live_bytes"]
    _, (buffer,) = dump(x)
    _, (rows,) = dump(x[100:])
    assert (tn.stats("cpu")["launches"], tn.stats("cpu")["peak_bytes"]) == (0, live_bytes)
    assert address(buffer) == address(rows) - A[:100].nbytes == own_address


def test_a_round_trip_downloads_once_and_uploads_once(device):
    x = tn.asarray(A, device=device)
    tn.reset_stats(device)
    tracemalloc.start()
    try:
        header, buffers = dump(x)
        restored = pickle.loads(header, buffers=buffers)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    copies = 0 if device == "cpu" else 1
    assert peak_bytes < (copies + 0.1) * A.nbytes
    stats = tn.stats(device)
    assert (stats["readbacks"], stats["downloaded_bytes"], stats["uploaded_bytes"]) == (1, A.nbytes, A.nbytes)
    np.testing.assert_array_equal(restored, A)


def test_assignments_reach_neither_the_buffer_nor_the_other_tensor(device):
    x = tn.asarray(A, device=device)
    header, buffers = dump(x)
    restored = pickle.loads(header, buffers=buffers)
    x[0] = -1
    restored[1] = -2
    np.testing.assert_array_equal(pickle.loads(header, buffers=buffers), A)
    assert (x[:2, 1].tolist(), restored[:2, 1].tolist()) == ([-1, 513], [1, -2])


def test_memory_that_another_library_writes_is_sent_as_it_was():
    a = A.copy()
    header, buffers = dump(tn.from_dlpack(a))
    a[:] = 0
    np.testing.assert_array_equal(pickle.loads(header, buffers=buffers), A)


def test_a_buffer_outlives_its_tensor(device):
    x = tn.asarray(A, device=device)
    header, buffers = dump(x)
    x.delete()
    tn.eval(tn.asarray(-A, device=device))
    np.testing.assert_array_equal(pickle.loads(header, buffers=buffers), A)


def test_a_buffer_can_be_used_again_after_loading(device):
    header, (buffer,) = dump(tn.asarray(A, device=device))
    reused = bytearray(buffer)
    x = pickle.loads(header, buffers=[memoryview(reused).toreadonly()])
    reused[:] = bytes(len(reused))
    np.testing.assert_array_equal(x, A)
    with pytest.raises(ValueError, match="bytes"):
        pickle.loads(header, buffers=[reused[:-4]])


def test_a_missing_device_is_an_error():
    restore, (version, dtype, shape, _, data) = tn.ones(3, device="cpu").__reduce__()
    with pytest.raises(RuntimeError, match="pickled on cuda:99, which this process cannot use"):
        restore(version, dtype, shape, "cuda:99", data)
