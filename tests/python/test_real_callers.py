"""Libraries that take any array API namespace give, on tensors, what they give on NumPy's arrays in float64."""

import numpy as np
import pytest
import scipy.cluster.vq
import scipy.spatial.transform
import scipy.special
import scipy.stats
import tenure as tn

sklearn = pytest.importorskip("sklearn")
metrics = pytest.importorskip("sklearn.metrics")
preprocessing = pytest.importorskip("sklearn.preprocessing")
decomposition = pytest.importorskip("sklearn.decomposition")
discriminant_analysis = pytest.importorskip("sklearn.discriminant_analysis")
linear_model = pytest.importorskip("sklearn.linear_model")
mixture = pytest.importorskip("sklearn.mixture")

X, Y = np.random.default_rng(0).uniform(0.5, 4, (2, 40, 6)).astype(np.float32)


def scaled(scaler):
    def run(x, y):
        fitted = scaler().partial_fit(x[:25]).partial_fit(x[25:])
        return scaler().fit_transform(x) + fitted.transform(y) + fitted.inverse_transform(y)

    return run


def weighted(metric):
    return lambda x, y: metric(x, y, sample_weight=y[:, 0], multioutput="raw_values")


KERNELS = ["linear_kernel", "polynomial_kernel", "rbf_kernel", "sigmoid_kernel", "laplacian_kernel", "chi2_kernel"]
DISTANCES = ["cosine_similarity", "euclidean_distances", "manhattan_distances"]
ERRORS = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "median_absolute_error"]
ERRORS += ["mean_absolute_percentage_error", "mean_squared_log_error", "r2_score", "explained_variance_score"]
DEVIANCES = ["max_error", "mean_poisson_deviance", "mean_gamma_deviance", "mean_pinball_loss"]
CALLS = {
    "MinMaxScaler": scaled(preprocessing.MinMaxScaler),
    "StandardScaler": scaled(preprocessing.StandardScaler),
    **{name: getattr(metrics.pairwise, name) for name in KERNELS + DISTANCES},
    **{name: getattr(metrics, name) for name in ERRORS},
    **{f"weighted {name}": weighted(getattr(metrics, name)) for name in ERRORS},
    **{name: lambda x, y, name=name: getattr(metrics, name)(x[:, 0], y[:, 0]) for name in DEVIANCES},
    "logsumexp": lambda x, y: scipy.special.logsumexp(x, axis=1),
    "weighted logsumexp": lambda x, y: scipy.special.logsumexp(x, b=y, axis=0, keepdims=True),
    "softmax": lambda x, y: scipy.special.softmax(x, axis=1),
    "zscore": lambda x, y: scipy.stats.zscore(x, axis=0, ddof=1),
    "zscore of all": lambda x, y: scipy.stats.zscore(x, axis=None),
    "whiten": lambda x, y: scipy.cluster.vq.whiten(x),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_library_computes_on_tensors(device, dtype, call):
    expected = call(X.astype(np.float64), Y.astype(np.float64))
    x, y = (tn.asarray(values.astype(dtype), device=device) for values in (X, Y))
    with sklearn.config_context(array_api_dispatch=True):
        result = call(x, y)
    if np.ndim(expected) > 0:
        assert (type(result), result.device, result.dtype) == (tn.Tensor, x.device, x.dtype)
    tolerance = 2e-5 if dtype == "float32" else 1e-12
    np.testing.assert_allclose(np.asarray(result), expected, rtol=tolerance, atol=tolerance)
    np.testing.assert_array_equal(np.asarray(x), X)


def principal_components(solver, **options):
    def run(x, y):
        return decomposition.PCA(3, svd_solver=solver, random_state=0, **options).fit(x).transform(y)

    return run


def classes_of(y):
    xp = y.__array_namespace__()
    return xp.astype(y[:, 0], xp.int64)


def rotations(x, y):
    rotation = scipy.spatial.transform.Rotation
    first, second = rotation.from_quat(x[:, :4] - 2), rotation.from_rotvec(y[:, :3])
    # These matrices are not quite orthogonal, so that from_matrix has to find the nearest that are.
    nearest = rotation.from_matrix((first * second.inv()).as_matrix() + x[:, :3, None] / 100)
    aligned, _ = rotation.align_vectors(x[:, :3], y[:, :3])
    return nearest.apply(y[:, 3:]) + first.mean().as_rotvec() + aligned.as_euler("xyz")


FITS = {
    "PCA": principal_components("full"),
    "PCA by covariance": principal_components("covariance_eigh"),
    "randomised PCA": principal_components("randomized", power_iteration_normalizer="QR"),
    "Ridge": lambda x, y: linear_model.Ridge(solver="svd").fit(x, y).predict(y),
    "LDA": lambda x, y: discriminant_analysis.LinearDiscriminantAnalysis().fit(x, classes_of(y)).predict_proba(y),
    "GaussianMixture": lambda x, y: (
        mixture.GaussianMixture(2, init_params="random", random_state=0, tol=0.1).fit(x).score_samples(y)
    ),
    "Rotation": rotations,
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_a_library_factors_tensors_with_no_fallback(device, dtype, fit, monkeypatch):
    monkeypatch.setenv("TENURE_FALLBACK", "error")
    expected = fit(X.astype(np.float64), Y.astype(np.float64))
    x, y = (tn.asarray(values.astype(dtype), device=device) for values in (X, Y))
    with sklearn.config_context(array_api_dispatch=True):
        result = fit(x, y)
    assert (type(result), result.device) == (tn.Tensor, x.device)
    tolerance = 1e-3 if dtype == "float32" else 1e-9
    np.testing.assert_allclose(np.asarray(result), expected, rtol=tolerance, atol=tolerance)
