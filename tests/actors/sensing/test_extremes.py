import numpy as np
import pytest

from crnsim.actors.sensing.extremes import eigenvalue_ratios


@pytest.mark.parametrize("order", [2, 3, 4, 16])
@pytest.mark.parametrize("scale", [1e-60, 1, 1e30])
def test_ratios_are_lapacks(order, scale):
    rng = np.random.default_rng(order)
    x = rng.normal(size=(150, order, 4 * order)).view(complex)
    x[:50] += np.geomspace(1, 1e5, 50)[:, None, None] * x[:50, :1]  # nearly singular
    x[50:60] = x[50:60].real
    matrices = scale * x @ x.conj().mT
    matrices[60:70, 1, 0] = matrices[70:80, 1:, 0] = 0
    matrices[60:80] += scale * 100 * np.eye(order)
    values = np.linalg.eigvalsh(matrices)
    found = eigenvalue_ratios(np.tril(matrices))
    np.testing.assert_allclose(found, values[:, 0] / values[:, -1], rtol=1e-10, atol=1e-15)
    assert eigenvalue_ratios(np.tril(matrices[99:100])) == found[99]


def test_silent_flat_and_singular_matrices():
    matrices = np.array([np.zeros((3, 3)), np.eye(3), np.diag([1, 4, 1]), np.ones((3, 3))], complex)
    np.testing.assert_allclose(eigenvalue_ratios(matrices), [1, 1, 0.25, 0], atol=1e-14)
