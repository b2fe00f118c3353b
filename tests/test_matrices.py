"""Every kind of matrix gives the products of the array that it stands for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from mlfit.execution.shuffle import shuffled
from mlfit.matrices.crosstab import crosstab
from mlfit.matrices.entries import Entries
from mlfit.matrices.joined import Joined
from mlfit.matrices.matrix import Dense
from mlfit.matrices.sparse import Sparse


def sparse(array):
    rows = csr_array(array)
    return Sparse(Entries(rows.indptr, rows.indices, rows.data).packed(), array.shape[1])


KINDS = {
    "dense": lambda array: Dense(array.T),
    "sparse": sparse,
    "joined": lambda array: Joined([Dense(array.T[:2]), sparse(array[:, 2:9]), sparse(array[:, 9:])]),
}
VALUES = [np.sign, np.round, lambda values: values.round(4), lambda values: 1e7 * values.round(), np.asarray]


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 999), density=st.sampled_from([0.01, 0.5]), written=st.sampled_from(VALUES))
def test_products(kind, seed, density, written):
    random = np.random.default_rng(seed)
    array = written(random.exponential(9, (60, 40))) * (random.random((60, 40)) < density)
    matrix, vectors, weights = KINDS[kind](array), random.random((40, 3)), random.random(60)
    assert (matrix.to_array() == array).all()
    assert matrix.times(vectors) == pytest.approx(array @ vectors)
    assert matrix.transposed_times(weights) == pytest.approx(weights @ array)
    assert matrix.squared().to_array() == pytest.approx(array**2)
    assert matrix.squares_times(weights) == pytest.approx(weights @ array**2)
    assert matrix.gram(weights) == pytest.approx(array.T * weights @ array)
    rows, centres = random.permutation(60)[:9], 3.0 * (np.arange(40) % 7 == 0)
    stacked = matrix.stack([matrix.take(rows), matrix.centred(centres).take(slice(5, 20))])
    assert (stacked.to_array() == np.vstack([array[rows], array[5:20] - centres])).all()


@given(seed=st.integers(0, 999), ones=st.integers(1, 4), are_grouped=st.booleans())
def test_the_gram_matrix_of_indicators(seed, ones, are_grouped):
    random = np.random.default_rng(seed)
    keys = (
        random.integers(5, size=(60, ones)) + 5 * np.arange(ones)
        if are_grouped
        else random.integers(20, size=(60, ones))
    )
    array, weights = np.eye(20)[keys].sum(axis=1), random.random(60)
    entries = Entries(np.arange(61) * ones, keys.ravel(), None)
    assert crosstab(entries, 20, weights) == pytest.approx(array.T * weights @ array)
    assert (crosstab(entries, 20, None) == array.T @ array).all()


@given(st.integers(1, 5000), st.integers(0, 9))
def test_a_shuffle_is_a_permutation(count, seed):
    assert sorted(shuffled(np.arange(count), count, seed)) == list(range(count))
