"""What a user would write in place of mlfit: python peers.py PEER FILE TASK L1 L2 INTERCEPT SETTING

Each peer imports only what it needs, when it needs it, and returns its theta with the intercept first.
"""

import pickle
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

SKLEARN_SOLVERS = ("cholesky", "newton-cholesky", "newton-cg", "lbfgs", "saga", "liblinear")
SEARCHED = [10.0**power for power in range(5, -3, -1)]


def read_table(file: str) -> Any:
    import polars as pl

    if file.endswith(".xlsx"):
        return pl.read_excel(file)
    if file.endswith(".parquet"):
        return pl.read_parquet(file)
    return pl.read_csv(f"{file}/*.csv" if file.endswith(".shards") else file)


def read(file: str, text_as_codes: bool = False) -> tuple[Any, np.ndarray, list[str]]:
    """Features, target and names, by the fastest reader there is for the format."""
    if not file.endswith((".csv", ".gz", ".parquet", ".shards", ".xlsx")):
        from sklearn.datasets import load_svmlight_file

        x, y = load_svmlight_file(file, zero_based=False)
        x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
        return x, np.unique(y, return_inverse=True)[1], []
    import polars as pl

    table = read_table(file)
    y, table = table["y"].to_numpy(), table.drop("y")
    if "body" in table.columns:
        from sklearn.feature_extraction.text import TfidfVectorizer

        words = TfidfVectorizer()
        return words.fit_transform(table["body"]), y, [f"body:{word}" for word in words.get_feature_names_out()]
    numbers, texts = table.select(pl.exclude(pl.String)), table.select(pl.col(pl.String))
    if not texts.width:
        return numbers.to_numpy(), y, numbers.columns
    levels = {column.name: column.unique().sort() for column in texts}
    names = numbers.columns + [f"{name}={level}" for name in levels for level in levels[name]]
    codes = [column.cast(pl.Enum(levels[column.name])).to_physical().to_numpy() for column in texts]
    if text_as_codes:
        import tabmat

        parts = [tabmat.CategoricalMatrix(column.astype(np.int32)) for column in codes]
        return tabmat.SplitMatrix([tabmat.DenseMatrix(numbers.to_numpy()), *parts]), y, names
    from scipy import sparse

    parts = [sparse.csr_matrix((np.ones(len(y)), column, np.arange(len(y) + 1))) for column in codes]
    return sparse.hstack([sparse.csr_matrix(numbers.to_numpy()), *parts], format="csr"), y, names


class Job(NamedTuple):
    file: str
    task: str
    l1: float
    l2: float
    intercept: bool
    setting: float
    read: Callable[..., tuple[Any, np.ndarray, list[str]]] = read


def theta_of(model: Any) -> np.ndarray:
    return np.column_stack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)]).T.squeeze()


def glum(job: Job) -> np.ndarray:
    from glum import GeneralizedLinearRegressor

    x, y, _ = job.read(job.file, text_as_codes=True)
    model = GeneralizedLinearRegressor(
        family={"linear": "normal", "logistic": "binomial", "tweedie": "tweedie (1.5)"}.get(job.task, job.task),
        link="auto" if job.task in ("linear", "logistic") else "log",
        alpha=(job.l1 + job.l2) / len(y),
        l1_ratio=job.l1 / (job.l1 + job.l2),
        fit_intercept=job.intercept,
        gradient_tol=job.setting,
    )
    return theta_of(model.fit(x, y))


def sklearn(solver: str, job: Job) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression, Ridge

    x, y, _ = job.read(job.file)
    if job.task == "linear":
        return theta_of(Ridge(job.l2, fit_intercept=job.intercept, solver=solver, copy_X=False).fit(x, y))
    cost = {"C": 1 / (job.l1 + job.l2), "l1_ratio": job.l1 / (job.l1 + job.l2), "fit_intercept": job.intercept}
    return theta_of(LogisticRegression(**cost, solver=solver, tol=job.setting, max_iter=10_000).fit(x, y))


def sklearn_search(job: Job) -> np.ndarray:
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV

    x, y, _ = job.read(job.file)
    if job.task == "linear":
        return theta_of(RidgeCV(SEARCHED, fit_intercept=job.intercept).fit(x, y))
    inverses = [1 / l2 for l2 in SEARCHED]
    model = LogisticRegressionCV(Cs=inverses, cv=5, solver="newton-cholesky", scoring="neg_log_loss", tol=job.setting)
    return theta_of(model.set_params(fit_intercept=job.intercept).fit(x, y))


def least_squares(job: Job) -> np.ndarray:
    x, y, _ = job.read(job.file)
    return np.linalg.lstsq(np.column_stack([np.full(len(y), float(job.intercept)), x]), y)[0]


def standardised(job: Job) -> tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray], np.ndarray]:
    """Unit-variance features, without which no first-order method finishes, and the way back to theta."""
    x, y, _ = job.read(job.file)
    x = np.require(x, requirements="W")
    means, spreads = x.mean(axis=0) * job.intercept, x.std(axis=0)
    x -= means
    x /= spreads
    return x, y, lambda w: np.concatenate([[w[0] - means @ (w[1:] / spreads)], w[1:] / spreads]), spreads


def by_hand(method: str, job: Job) -> np.ndarray:
    x, y, to_theta, spreads = standardised(job)
    ridge = np.concatenate([[0], job.l2 / spreads**2]) / len(y)

    def cost_and_gradient(w: np.ndarray) -> tuple[float, np.ndarray]:
        z = x @ w[1:] + w[0]
        slopes = (1 / (1 + np.exp(-z)) - y) / len(y)
        cost = np.mean(np.logaddexp(0, z) - y * z) + ridge @ w**2 / 2
        return cost, np.concatenate([[slopes.sum() * job.intercept], slopes @ x]) + ridge * w

    w = np.zeros(1 + x.shape[1])
    if method == "gd":
        rate = 4 / np.linalg.eigvalsh(x.T @ x / len(y))[-1]
        while np.abs(gradient := cost_and_gradient(w)[1]).max() > job.setting:
            w -= 2 * rate * gradient
        return to_theta(w)
    from scipy.optimize import minimize

    options = {"gtol": job.setting} | ({"ftol": 0} if method == "L-BFGS-B" else {})
    return to_theta(minimize(cost_and_gradient, w, jac=True, method=method, options=options).x)


def sklearn_sgd(job: Job) -> np.ndarray:
    from sklearn.linear_model import SGDClassifier

    x, y, to_theta, _ = standardised(job)
    model = SGDClassifier(
        "log_loss", alpha=job.l2 / len(y), learning_rate="constant", eta0=1e-3, average=True, max_iter=int(job.setting)
    )
    return to_theta(theta_of(model.set_params(fit_intercept=job.intercept).fit(x, y)))


def sklearn_sparse_sgd(job: Job) -> np.ndarray:
    from sklearn.linear_model import SGDClassifier

    x, y, _ = job.read(job.file)
    penalty = {"penalty": "l1" if job.l1 else "l2", "alpha": (job.l1 or job.l2) / len(y)}
    model = SGDClassifier("log_loss", **penalty, max_iter=int(job.setting), tol=None, random_state=0)
    return theta_of(model.set_params(fit_intercept=job.intercept).fit(x, y))


def dask_ml(job: Job) -> np.ndarray:
    import dask.dataframe
    from dask_ml.linear_model import LogisticRegression
    from distributed import Client

    with Client(threads_per_worker=1, dashboard_address="127.0.0.1:0", host="127.0.0.1"):
        table = dask.dataframe.read_csv(job.file).persist()
        x, y = table.drop(columns="y").to_dask_array(lengths=True), table["y"].to_dask_array(lengths=True)
        # Its penalty falls on standardised columns, so the nearest cost that it has is one with almost none.
        model = LogisticRegression(C=1e9, solver="lbfgs", tol=job.setting, max_iter=1000, fit_intercept=job.intercept)
        model.fit(x, y)
        return np.append(model.intercept_ if job.intercept else 0, model.coef_)


def predict(job: Job) -> np.ndarray:
    """With a pickled scikit-learn pipeline, which is made on the first call."""
    import polars as pl

    saved, table = Path(f"{job.file}.pickle"), read_table(job.file)
    if not saved.exists():
        from sklearn.compose import make_column_transformer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder

        texts = table.select(pl.col(pl.String)).columns
        encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), texts), remainder="passthrough")
        sample = table.head(50_000)
        saved.write_bytes(pickle.dumps(make_pipeline(encoder, LogisticRegression()).fit(sample.drop("y"), sample["y"])))
    chances = pickle.loads(saved.read_bytes()).predict_proba(table.drop("y"))[:, 1]
    pl.DataFrame({"prediction": (chances > 0.5).astype(int), "probability": chances}).write_csv(sys.stdout.buffer)
    return chances[:1]


PEERS: dict[str, Callable[[Job], np.ndarray]] = {
    "glum": glum,
    "dask-ml": dask_ml,
    "script-lstsq": least_squares,
    "sklearn-cv": sklearn_search,
    "sklearn-sgd": sklearn_sgd,
    "sklearn-sparse-sgd": sklearn_sparse_sgd,
    "sklearn-predict": predict,
    **{f"sklearn-{name}": partial(sklearn, name) for name in SKLEARN_SOLVERS},
    **{f"script-{name}": partial(by_hand, name) for name in ("gd", "BFGS", "CG", "L-BFGS-B")},
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, file, task, l1, l2, intercept, setting = sys.argv[1:]
    PEERS[peer](Job(file, task, float(l1), float(l2), intercept == "True", float(setting)))
