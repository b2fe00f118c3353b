"""Saved models as a table, or as SQL."""

import os
from collections.abc import Sequence
from typing import IO

from mlfit.errors import UsageError
from mlfit.model.file import load_model
from mlfit.report.layout import make_console
from mlfit.report.model_tables import FORMS, print_sheet, side_by_side
from mlfit.report.sql_query import scoring_query


def show(paths: Sequence[str], form: str, file: IO[str]) -> None:
    models = list(map(load_model, paths))
    if form == "sql":
        if len(models) > 1:
            raise UsageError("--as sql takes one model.")
        file.write(scoring_query(models[0]))
        return
    stems = [os.path.basename(path).removesuffix(".json") for path in paths]
    names = stems if len(set(stems)) == len(stems) else [f"({number}) {stem}" for number, stem in enumerate(stems, 1)]
    sheet = side_by_side(list(zip(names, models, strict=True)))
    if form == "table":
        print_sheet(make_console(file), sheet)
    else:
        file.write(FORMS[form](sheet))
