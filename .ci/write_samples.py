"""Writes one small table in several formats, in the current folder, for use.py to fit."""

from pathlib import Path

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
x, is_bee = random.standard_normal(200), random.random(200) < 0.5
y = (x + is_bee + random.logistic(size=200) > 0).astype(int)
np.save("table.npy", [x, is_bee, y])

table = pd.DataFrame({"x": x, "pet": np.where(is_bee, "bée", "ant"), "y": y})
table.to_csv("t.csv", index=False)
table.to_csv("t.csv.gz", index=False)
table.to_parquet("t.parquet")
table.to_excel("t.xlsx", index=False, engine="openpyxl")
table.to_json("t.jsonl", orient="records", lines=True, double_precision=15)
Path("t.svm").write_text("".join(f"{c} 1:{a}{' 2:1' * (b != 'ant')}\n" for a, b, c in table.itertuples(index=False)))
attributes = "@relation t\n@attribute x real\n@attribute pet {ant,bée}\n@attribute y real\n@data\n"
Path("t.arff").write_text(attributes + table.to_csv(index=False, header=False), encoding="utf-8")
