"""The note on cells that are millions of times their column's usual size."""

import numpy as np

from mlfit.errors import listed, quoted
from mlfit.notes import Note
from mlfit.objective.design import Design

_CANCELLING = ", though a row with several can need more digits of theta than there are"


def outlying_cells(design: Design) -> list[Note]:
    outliers = design.outliers
    if not outliers.exist:
        return []
    worst = int(np.argmax(np.abs(outliers.farthest) / outliers.usual))
    names = [design.name(position) for position in outliers.positions.tolist()]
    centre, usual = design.centres[outliers.positions[worst] - 1], float(f"{outliers.usual[worst]:.1g}")
    most = f"within about {usual:g} of {centre:.9g}" if centre else f"of about {usual:g} in size"
    others = [name for name in names if name != names[worst]]
    message = (
        f"{quoted(names[worst])} has the value {outliers.farthest[worst] + centre:g}, among values {most}"
        f"{f'; there are such values in {listed(others)} too' if others else ''}. "
        f"It was fitted as it is{_CANCELLING * bool(others)}. If it stands for a gap, give it to --na."
    )
    return [Note("outlying-cell", message, tuple(names))]
