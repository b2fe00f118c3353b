"""The note on cells that are millions of times their column's usual size."""

import numpy as np

from mlfit.errors import listed, quoted
from mlfit.notes import Note
from mlfit.objective.design import Design


def outlying_cells(design: Design) -> list[Note]:
    positions, usual, farthest = (values[design.outliers.is_isolated] for values in design.outliers[:3])
    if not len(positions):
        return []
    worst = int(np.argmax(np.abs(farthest) / usual))
    names = [design.name(position) for position in positions.tolist()]
    centre, size = design.centres[positions[worst] - 1], float(f"{usual[worst]:.1g}")
    most = f"within about {size:g} of {centre:.9g}" if centre else f"about {size:g} in size"
    message = f"{quoted(names[worst])} has the value {farthest[worst] + centre:g}, where most are {most}. "
    if others := names[:worst] + names[worst + 1 :]:
        message += (
            f"There are such values in {listed(others)} too. A row with several can need more digits "
            "of theta than float64 has, and the fit then stalls. "
        )
    message += "It was taken as it is. If it stands for a gap, give it to --na."
    return [Note("outlying-cell", message, tuple(names))]
