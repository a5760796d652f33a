import numpy as np
import pytest

from dicetown_agents.policies.layers import product


@pytest.mark.parametrize("outputs", [1, 7, 64])
def test_a_product_is_numpys_for_any_number_of_inputs_that_are_not_0(outputs):
    stream = np.random.default_rng(0)
    weight = stream.standard_normal((13, outputs), np.float32)
    values = stream.permuted(np.tril(stream.standard_normal((14, 13), np.float32), -1), axis=1)
    assert product(values, weight) == pytest.approx(values @ weight, abs=1e-5)
    assert product(values, weight[:9]) == pytest.approx(values[:, :9] @ weight[:9], abs=1e-5)
