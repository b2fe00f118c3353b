"""Dates in every spelling that a column of dates may have, against Python's own calendar."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from mlfit.dataset.dates import settle_date_format, to_days
from mlfit.errors import DataError, UsageError
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, classify
from mlfit.readers.chunk import Chunk, Text


class Chunks(list):
    def sum(self, function):
        return [item for chunk in self for item in function(chunk)]


def chunk_of(cells):
    texts = {"d": Text.of(arrow.to_strings(cells))}
    return Chunk("t.csv", np.arange(len(cells)) + 2, Style(), {}, np.empty((0, len(cells))), texts)


def days(cells, given=None):
    chunks = Chunks([chunk_of(cells[:1]), chunk_of(cells[1:])])
    date_format = settle_date_format(chunks, "d", given)
    return np.concatenate([to_days(chunk, "d", date_format) for chunk in chunks])


def since_1970(moment):
    return (moment - datetime(1970, 1, 1)) / timedelta(days=1)


SPELLINGS = {
    "2024-03-15": ["2024-03-15", "2024/3/15", " 15.03.2024", "3/15/24", "2024年3月15日", "15th March 2024", "15mar2024",
                   "15. März 2024", "15-Mar-24", "Fri, Mar 15, 2024", "2024-03-14 24:00"],
    "2024-03-01": ["2024-03", "Mar-24", "March 2024"],
    "2024-03-15 00:30": ["3/15/2024 12:30 AM", "2024-03-15T01:30+01:00", "2024-03-14 19:00:00-0530", "20240315T0030Z",
                         "2024-03-15T00:30Z/2024-03-15T01:00Z"],
    "1969-12-31 13:05:09.25": ["31/12/69 1:05:09.25 pm", "1969-12-31 13:05:09,250000000000 UTC"],
    "1970-01-01 18:00": ["18:00", "6:00pm"],
}  # fmt: skip


@pytest.mark.parametrize(("moment", "cell"), [(moment, cell) for moment, cells in SPELLINGS.items() for cell in cells])
def test_every_spelling_of_a_date(moment, cell):
    assert classify(arrow.to_strings([cell]), Style()).kinds[0] == Kind.DATE
    assert days([cell])[0] == pytest.approx(since_1970(datetime.fromisoformat(moment)), abs=1e-10)


@pytest.mark.parametrize(
    ("written", "given"),
    [("%Y-%m-%d %H:%M:%S", None), ("%d/%m/%Y %H:%M:%S", None), ("%A %B %d, %Y %I:%M:%S %p", None),
     ("%H%M%S on %Y|%d|%m", "%H%M%S on %Y|%d|%m"), ("%m.%d.%Y %H:%M:%S", "%m.%d.%Y")],
)  # fmt: skip
def test_random_moments(written, given):
    seconds = np.random.default_rng(0).integers(-(2**32), 2**32, 2000)
    cells = [datetime.fromtimestamp(second, UTC).strftime(written) for second in seconds.tolist()]
    np.testing.assert_array_equal(days(cells, given), seconds / 86400)


def test_one_cell_settles_the_others_and_gaps_are_gaps():
    np.testing.assert_array_equal(days(["01/02/1970", "13/01/1970", "", "NA"]), [31, 12, np.nan, np.nan])
    np.testing.assert_array_equal(days(["01/02/1970", "01/13/1970"]), [1, 12])
    np.testing.assert_array_equal(days(["01/01/1970", "01/01/1971"]), [0, 365])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "line 2.*--date-format"),
        (["13/02/2024", "02/13/2024"], "day first, but .* month first"),
        (["2024-02-28", "2024-02-29", "2023-02-29"], "line 3, column 'd': '2023-02-29' cannot be read"),
        (["2024-02-28", "soon"], "'soon' cannot be read"),
        (["2024-02-28 13:00 pm"], "cannot be read"),
    ],
)
def test_what_cannot_be_read_is_refused(cells, message):
    with pytest.raises(DataError, match=message):
        days(cells)


@pytest.mark.parametrize("given", ["dd/mm/yyyy", "%d/%m/%Q", "%d/%M/%Y"])
def test_a_wrong_format_is_a_usage_error(given):
    with pytest.raises(UsageError, match="--date-format"):
        days(["01/02/2024"], given)
