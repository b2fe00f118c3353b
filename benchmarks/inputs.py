"""Generates a benchmark input: python inputs.py SEED NAME PATH"""

import gzip
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from conditions import conditions_of
from scipy import sparse
from scipy.special import expit, ndtr

SEED = int(sys.argv[1])
random = np.random.default_rng(SEED)
conditions = conditions_of(SEED)


def outcome(z: np.ndarray, task: str) -> np.ndarray:
    if task == "linear":
        return 100 * conditions.intercept + 10 * (z + random.standard_normal(len(z)))
    if task == "poisson":
        return random.poisson(np.exp(z / 2))
    if task == "gamma":
        return (1000 * random.gamma(2, np.exp(z / 2) / 2)).round(2) + 0.01
    if task == "tweedie":
        return (1000 * random.gamma(random.poisson(np.exp(z / 4) / 2), np.exp(z / 4))).round(2)
    if z.ndim == 2:
        return (z + random.gumbel(size=z.shape)).argmax(axis=1)
    return (random.random(len(z)) < expit(z)).astype(int)


def correlated(rows: int, columns: int, factors: int) -> np.ndarray:
    """Standard normal columns that share some factors."""
    loadings = random.standard_normal((factors, columns))
    loadings *= np.sqrt(conditions.correlation) / np.linalg.norm(loadings, axis=0)
    x = random.standard_normal((rows, columns)) * np.sqrt(1 - conditions.correlation)
    x += random.standard_normal((rows, factors)) @ loadings
    return x


def uneven(count: int | np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Codes below `count`, of which the low ones are the commonest."""
    return (count * uniform ** (1.5 + 3 * conditions.skew)).astype(int)


def dense(rows: int, columns: int, task: str, classes: int = 2, decimals: int | None = 5) -> pl.DataFrame:
    """Log-normal columns, in units from 0.01 to 1000."""
    sigmas = conditions.skew * random.uniform(0.01, 1, columns)
    x = np.expm1(correlated(rows, columns, 5) * sigmas) / sigmas
    z = x @ random.standard_normal((columns, classes) if classes > 2 else columns)
    y = outcome(2 * z / z.std(), task)
    x += random.uniform(-conditions.offset, conditions.offset, columns)
    x *= 10 ** random.uniform(-2, 3, columns)
    x = x if decimals is None else x.round(decimals)
    return pl.DataFrame(x, schema=[f"x{index}" for index in range(columns)]).with_columns(y=pl.Series(y))


def mixed(rows: int, level_counts: tuple[int, ...], task: str = "logistic") -> pl.DataFrame:
    table = dense(rows, 10, "linear")
    z = (table["y"] - table["y"].mean()).to_numpy() / 20
    for index, count in enumerate(level_counts):
        codes = uneven(count, random.random(rows))
        z = z + random.standard_normal(count)[codes] / 2
        table = table.with_columns(pl.Series(f"c{index}", [f"level_{code}" for code in range(count)]).gather(codes))
    return table.drop("y").with_columns(y=pl.Series(outcome(z, task)))


def wages(rows: int) -> pl.DataFrame:
    age, tenure = random.uniform(18, 70, rows).round(2), random.exponential(6, rows).round(2)
    educ, female = random.integers(8, 21, rows), random.integers(2, size=rows)
    region, sector = uneven(8, random.random(rows)), uneven(12, random.random(rows))
    z = 1.5 + np.sin(age / 20) + (0.07 - 0.01 * female) * educ + random.normal(0, 0.1, (8, 12))[region, sector]
    z += tenure * random.normal(0.01, 0.004, 8)[region] - 2e-4 * tenure**2 + random.normal(0, 0.4, rows)
    columns = {"age": age, "tenure": tenure, "educ": educ, "female": female, "region": region, "sector": sector}
    names = {name: pl.format(name + "{}", name) for name in ("region", "sector")}
    return pl.DataFrame(columns | {"wage": np.exp(z).round(3)}).with_columns(**names)


def panel(workers: int, firms: int, years: int, task: str) -> pl.DataFrame:
    """Workers move between firms of uneven sizes, less often as the correlation grows. Features go with the effects."""
    worker, year = np.divmod(np.arange(workers * years), years)
    spell = np.cumsum((random.random(len(year)) < 0.3 - 0.2 * conditions.correlation) | (year == 0)) - 1
    firm = uneven(firms, random.random(spell[-1] + 1))[spell]
    effects = 0.5 * random.standard_normal(workers)[worker] + 0.4 * random.standard_normal(firms)[firm] + 0.03 * year
    x = (random.standard_normal((4, len(year))) + effects).round(5)
    y = outcome(2 * (np.array([0.3, -0.2, 0.1, 0.05]) @ x + effects), task).round(5)
    features = {f"x{index}": column for index, column in enumerate(x)}
    return pl.DataFrame({"worker": worker + 1, "firm": firm + 1, "year": 2010 + year, **features, "y": y})


def document_lengths(rows: int, mean: int) -> np.ndarray:
    shape = 3 / (1 + 2 * conditions.skew)
    return 1 + random.gamma(shape, mean / shape, rows).astype(int)


def documents(rows: int, words: int, length: int) -> pl.DataFrame:
    """Prose with Zipf's word frequencies, in which common words are short, and with capitals and punctuation."""
    sizes = (2 + np.log2(2 + np.arange(words)) / 2.5 + random.integers(3, size=words)).astype(int)
    vocabulary = pl.Series(["".join(random.choice(list("etaoinshrdlucmfwypvbgk"), size)) for size in sizes])
    spellings = pl.concat([vocabulary, vocabulary + ",", vocabulary + ".", vocabulary.str.to_titlecase()])
    lengths = document_lengths(rows, length)
    ranks = (words ** random.random(lengths.sum())).astype(int) - 1
    row = np.repeat(np.arange(rows), lengths)
    spelt = spellings.gather(ranks + words * random.choice(4, len(ranks), p=[0.8, 0.06, 0.06, 0.08]))
    table = (
        pl.DataFrame({"row": row, "body": spelt}).group_by("row", maintain_order=True).agg(pl.col("body").str.join(" "))
    )
    z = np.bincount(row, random.standard_normal(words)[ranks]) / np.sqrt(lengths)
    return table.select("body", y=pl.Series(outcome(2 * (z - z.mean()), "logistic")))


def one_hot(rows: int) -> sparse.csr_array:
    """The shape of a9a: 14 correlated, unevenly filled groups that make 123 indicators."""
    sizes = np.array([5, 8, 5, 16, 5, 7, 14, 6, 5, 2, 2, 2, 5, 41])
    indices = uneven(sizes, ndtr(correlated(rows, len(sizes), 2))) + np.cumsum(sizes) - sizes
    return sparse.csr_array((np.ones(indices.size), indices.ravel(), np.arange(rows + 1) * len(sizes)))


def text(rows: int, words: int, length: int) -> sparse.csr_array:
    """Documents on 50 topics, with Zipf's word frequencies, as tf-idf rows of unit length."""
    lengths = document_lengths(rows, length)
    ranks = (words ** random.random(lengths.sum())).astype(int) - 1
    topics = np.repeat(random.integers(50, size=rows), lengths)
    is_topical = random.random(len(ranks)) < 0.6 * conditions.correlation
    ranks = np.where(is_topical, (ranks + topics * (words // 50)) % words, ranks)
    x = sparse.csr_array((np.ones(len(ranks)), ranks, np.concatenate([[0], lengths.cumsum()])), (rows, words))
    x.sum_duplicates()
    x.data *= np.log(rows / np.bincount(x.indices)[x.indices]) + 1
    x.data /= np.repeat(np.sqrt(x.power(2).sum(axis=1)), np.diff(x.indptr))
    x.data = x.data.round(6)
    return x


def write_libsvm(make: Callable[[], sparse.csr_array], path: Path) -> None:
    x = make()
    z = x @ random.standard_normal(x.shape[1])
    labels = 2 * outcome(2.5 * (z - z.mean()) / z.std() - conditions.intercept / 2, "logistic") - 1
    values = x.data.astype(int) if (x.data == 1).all() else x.data
    pairs = pl.DataFrame({"row": np.repeat(np.arange(x.shape[0]), np.diff(x.indptr)), "i": x.indices + 1, "v": values})
    lines = pairs.group_by("row", maintain_order=True).agg(pl.format("{}:{}", "i", "v").str.join(" "))
    lines.with_columns(row=pl.Series(labels)).write_csv(path, include_header=False, separator=" ", quote_style="never")


def write_table(make: Callable[[], pl.DataFrame], path: Path) -> None:
    table = make()
    if path.suffix == ".parquet":
        table.write_parquet(path)
    elif path.suffix == ".xlsx":
        table.write_excel(path)
    elif path.suffix == ".gz":
        with gzip.open(path, "wb", compresslevel=4) as file:
            table.write_csv(file)
    elif path.suffix == ".shards":
        path.mkdir()
        for index, shard in enumerate(table.iter_slices(len(table) // 1000)):
            shard.write_csv(path / f"{index:04}.csv")
    else:
        table.write_csv(path, quote_style="always" if path.stem.endswith("quoted") else "necessary")


def write_copies(make: Callable[[], pl.DataFrame], copies: int, path: Path) -> None:
    table = make()
    with path.open("wb") as file:
        for copy in range(copies):
            table.write_csv(file, include_header=copy == 0)


LOGISTIC = partial(dense, 1_000_000, 50, "logistic")
# Names that agree up to their first dot hold the same table.
INPUTS: dict[str, Callable[[Path], None]] = {
    "logistic.csv": partial(write_table, LOGISTIC),
    "logistic.csv.gz": partial(write_table, LOGISTIC),
    "logistic.parquet": partial(write_table, LOGISTIC),
    "logistic.shards": partial(write_table, LOGISTIC),
    "logistic.x10.csv": partial(write_copies, LOGISTIC, 10),
    "linear.csv": partial(write_table, partial(dense, 1_000_000, 50, "linear")),
    "classes.csv": partial(write_table, partial(dense, 300_000, 50, "logistic", classes=8)),
    "thin.csv": partial(write_table, partial(dense, 10_000_000, 3, "logistic")),
    "wide.csv": partial(write_table, partial(dense, 20_000, 2_000, "logistic")),
    "wide.parquet": partial(write_table, partial(dense, 20_000, 2_000, "logistic")),
    "logistic.quoted.csv": partial(write_table, LOGISTIC),
    "digits.csv": partial(write_table, partial(LOGISTIC, decimals=None)),
    "survey.csv": partial(write_table, partial(mixed, 500_000, tuple(range(3, 33)))),
    "workbook.xlsx": partial(write_table, partial(dense, 100_000, 19, "linear")),
    "small.csv": partial(write_table, partial(dense, 100, 3, "linear")),
    "mixed.csv": partial(write_table, partial(mixed, 1_000_000, (2, 5, 12, 50, 200))),
    "levels.csv": partial(write_table, partial(mixed, 1_000_000, (5, 10_000))),
    **{
        f"{task}.csv": partial(write_table, partial(mixed, 1_000_000, (2, 5, 12, 50, 200), task))
        for task in ("poisson", "gamma", "tweedie")
    },
    "wages.csv": partial(write_table, partial(wages, 1_000_000)),
    "panel.csv": partial(write_table, partial(panel, 200_000, 20_000, 10, "linear")),
    "panel-counts.csv": partial(write_table, partial(panel, 200_000, 20_000, 10, "poisson")),
    "documents.csv": partial(write_table, partial(documents, 200_000, 100_000, 51)),
    "onehot.svm": partial(write_libsvm, partial(one_hot, 1_000_000)),
    "text.svm": partial(write_libsvm, partial(text, 300_000, 100_000, 68)),
    "text-small.svm": partial(write_libsvm, partial(text, 30_000, 30_000, 68)),
    "million.svm": partial(write_libsvm, partial(text, 300_000, 1_500_000, 64)),
    "long.svm": partial(write_libsvm, partial(text, 2_000, 200_000, 20_000)),
}

if __name__ == "__main__":
    target = Path(sys.argv[3])
    draft = target.with_name(f"draft-{target.name}")
    shutil.rmtree(draft, ignore_errors=True)
    INPUTS[sys.argv[2]](draft)
    draft.rename(target)
