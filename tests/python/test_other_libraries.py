"""Libraries that know only NumPy, or their own list of frameworks, take tensors; and asarray takes their arrays."""

import numpy as np
import pytest
import scipy.signal
import scipy.sparse
import tenure as tn

A = np.random.default_rng(0).normal(size=(20, 6))


def test_scipys_filters_and_sparse_products(default_device):
    b, a = scipy.signal.butter(2, 0.2)
    sections = scipy.signal.butter(4, 0.2, output="sos")
    matrix = scipy.sparse.random(5, 20, 0.3, format="csr", random_state=0)
    for call, arguments in [(scipy.signal.lfilter, (b, a, A)), (scipy.signal.sosfilt, (sections, A))]:
        np.testing.assert_allclose(np.asarray(call(*map(tn.asarray, arguments))), call(*arguments))
    np.testing.assert_allclose(matrix @ tn.asarray(A), matrix @ A)
    np.testing.assert_allclose(tn.asarray(A).T @ matrix.T, A.T @ matrix.T)


def test_a_library_copies_before_it_uses_an_argument_as_scratch(default_device):
    cluster = pytest.importorskip("sklearn.cluster")
    x = tn.asarray(A)
    labels = [cluster.KMeans(2, n_init=1, random_state=0).fit(data).labels_.tolist() for data in (x, A)]
    assert labels[0] == labels[1] and x.tolist() == A.tolist()


def test_a_librarys_write_arrives_or_is_refused(tnp, default_device):
    x = tn.asarray(A)
    earlier = x * 1
    if default_device != "cpu":
        with pytest.raises(ValueError, match="read-only"):
            np.ma.masked_array(x)[0] = 9
        return
    np.ma.masked_array(x)[0] = 9
    assert x[0].tolist() == [9] * 6 and earlier.tolist() == A.tolist()
    assert not np.asarray(x).flags.writeable


def test_libraries_take_scalars_as_numbers(tnp, default_device):
    neighbors = pytest.importorskip("sklearn.neighbors")
    count = tnp.arange(5)[2]
    assert neighbors.NearestNeighbors(n_neighbors=count).fit(A).kneighbors(A)[1].shape == (20, 2)
    assert (scipy.sparse.eye(2, format="csr") * count).sum() == 4
    assert type(tnp.mean([1, 2])) is type(tnp.round(0.25, 1)) is np.float64


def test_pandas_takes_scalars_as_numbers(tnp, default_device):
    pd = pytest.importorskip("pandas")
    x = tnp.arange(2.0)
    table = pd.DataFrame({"listed": [x.min(), x.max()]})
    table["filled"] = x.mean()
    table["applied"] = table.listed.apply(lambda value: (x * value).sum())
    assert table.dtypes.tolist() == [np.float64] * 3
    assert pd.DataFrame([{"a": x[0]}, {"a": x[1]}]).a.dtype == pd.Series({"a": x[0]}).dtype == np.float64


EINOPS = [
    "rearrange(x, '(a b) c -> c a b', a=4)",
    "rearrange([x, x], 'k a b -> a (k b)')",
    "reduce(x, '(a b) c -> a c', 'mean', a=4)",
    "repeat(x, 'a b -> a b k', k=2)",
    "einsum(x, x, 'a b, c b -> a c')",
    "pack([x, x], 'a *')[0]",
]


@pytest.mark.parametrize("code", EINOPS)
def test_einops(device, code):
    names = vars(pytest.importorskip("einops"))
    found = eval(code, {**names, "x": tn.asarray(A, device=device)})
    assert found.device == device
    np.testing.assert_allclose(np.asarray(found), eval(code, {**names, "x": A}), atol=1e-12)


def test_einops_may_be_imported_first(run_script):
    pytest.importorskip("einops")
    assert (
        run_script("import einops, tenure; print(einops.repeat(tenure.ones(1, device='cpu'), 'a -> a 2'))")
        == "[[1. 1.]]"
    )


def test_pandas_takes_masks_and_columns(tnp, default_device):
    pd = pytest.importorskip("pandas")
    table, mask = pd.DataFrame({"a": tnp.arange(5, 8)}), tnp.array([True, False, True])
    picked = [
        table[mask].a,
        table.a[mask],
        table.a.iloc[mask],
        table.loc[mask, "a"],
        table[tnp.isin(table.a, [5, 7])].a,
    ]
    assert [column.tolist() for column in picked] == [[5, 7]] * 5
    assert tnp.arange(3)[table.a > 5].tolist() == [1, 2]
    assert type(tnp.sqrt(table.a)) is type(tnp.ones(3) + table.a) is pd.Series


def test_images_go_both_ways(device):
    image = pytest.importorskip("PIL.Image")
    pixels = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    x = tn.asarray(image.fromarray(pixels), device=device)
    assert x.tolist() == pixels.tolist() == np.asarray(image.fromarray(x)).tolist()
    assert np.asarray(image.fromarray(x[::-1, :, 0])).tolist() == pixels[::-1, :, 0].tolist()


def test_asarray_takes_arrow(device):
    arrow = pytest.importorskip("pyarrow")
    for column in (arrow.array([1, None]), arrow.array([True, False]), arrow.chunked_array([[1.5], [2]])):
        np.testing.assert_array_equal(np.asarray(tn.asarray(column, device=device)), np.asarray(column), strict=True)


def test_asarray_takes_an_interface_and_misaligned_memory(device):
    misaligned = np.zeros(17, np.uint8)[1:].view(np.float64)
    misaligned[:] = 1, 2

    class Described:
        __array_interface__ = misaligned.__array_interface__

    class Lent:
        __array__, __dlpack__ = misaligned.__array__, misaligned.__dlpack__
        __dlpack_device__ = misaligned.__dlpack_device__

    for source in (misaligned, Described(), Lent()):
        assert tn.asarray(source, device=device).tolist() == [1, 2]


def test_asarray_takes_the_cuda_array_interface(cuda):
    cupy = pytest.importorskip("cupy")

    class Described:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.arange(12.0).reshape(3, 4) * 2
        copied, shared = tn.asarray(Described(array.T[1:])), tn.asarray(Described(array), copy=False)
        assert tn.asarray(Described(array[:0])).shape == (0, 4)
    shared[0, 1] = -1
    assert copied.device == cuda and copied.tolist() == (np.arange(12).reshape(3, 4).T[1:] * 2).tolist()
    assert array[0].tolist() == [0, -1, 4, 6]
