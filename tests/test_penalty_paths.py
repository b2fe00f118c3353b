"""The range of the penalties that `auto` tries."""

import numpy as np
import pytest
from support import fit, make_data, write_xy


@pytest.mark.parametrize("task", ["linear", "logistic"])
@pytest.mark.parametrize("options", ["--l1 auto", "--l2 auto", "--l2 auto --standardize", "--l2 auto --absorb g"])
def test_an_outlying_cell_does_not_stretch_the_path(task, options):
    def path():
        write_xy("t.csv", x, y, **({"g": [row % 5 for row in range(len(y))]} if "absorb" in options else {}))
        return [point["l1"] + point["l2"] for point in fit(f"fit-{task} t.csv --cv 3 {options}")["cv"]["path"]]

    x, y = make_data(0, task, units=False)
    clean = path()
    x[:4, 0] = 1e12  # enough that the first fold, which sets the path, trains on one
    assert len(set(clean) ^ set(path())) <= 2


def test_orthogonal_columns_are_not_taken_for_outliers():
    """Least squares searches on a root of their covariance, whose other cells are only rounding."""
    x = np.tile(np.vstack([np.eye(8), -np.eye(8)]), (375, 1))
    y = x.sum(axis=1) + np.random.default_rng(0).standard_normal(len(x))
    write_xy("t.csv", x, y, g=np.arange(len(x)) // 32)
    path = fit("fit-linear t.csv --cv 3 --group g --l2 auto")["cv"]["path"]
    assert path[0]["l2"] > np.square(x[:, 0]).sum() > path[-1]["l2"]
