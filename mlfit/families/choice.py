"""Chooses the family that the options and the target call for."""

from collections.abc import Callable
from typing import Any

from mlfit.errors import UsageError
from mlfit.families.binomial import Bernoulli, Binomial
from mlfit.families.family import Family
from mlfit.families.gaussian import Gaussian
from mlfit.families.multinomial import Multinomial
from mlfit.families.table import family_type
from mlfit.settings import Settings, flag

_PARAMETERS = {"power": "power", "link": "link_name"}  # the options that are a family's parameters
_PARTICULAR = (  # the options that only some families take
    "offset",
    "exposure",
    "trials",
    "link",
    "power",
    "loss",
    "firth",
    "threshold",
    "class_weight",
    "positive",
)


def wants_classes(settings: Settings) -> bool | None:
    """Whether the target is to be read as classes. None leaves that to its values."""
    model = settings.model
    if model.family or settings.data.trials:
        return False
    return None if model.task is None and not model.link else model.task != "linear"


def choose_family(settings: Settings, target: str, classes: tuple[str, ...]) -> Family:
    model, given = settings.model, settings.data._asdict() | settings.model._asdict()
    kind: type[Family] = Bernoulli if len(classes) == 2 else Multinomial if classes else Gaussian
    if model.family:
        kind = family_type(model.family)
    elif given["trials"] and model.task != "linear":
        kind = Binomial
    parameters = {name: given[option] for option, name in _PARAMETERS.items() if given[option] and option in kind.takes}
    family = _construct(kind, parameters, classes)

    asked = {option: flag(option) for option in _PARTICULAR if given[option]}
    asked |= {"precision": "--weight-type precision"} if given["weight_type"] == "precision" else {}
    if given["absorb"] and family.score_shape:
        raise UsageError(f"--absorb needs one score for each row, and {family.subject(target)} has one for each class.")
    for option, typed in asked.items():
        if option not in family.takes:
            reason = " Its variance follows from its mean; use frequency or sampling." * (option == "precision")
            raise UsageError(f"{typed} does not apply to the {family.name} model of {family.subject(target)}.{reason}")
    return family


def saved_family(name: str, parameters: dict[str, Any], classes: tuple[str, ...]) -> Family:
    return _construct(family_type(name), parameters, classes)


def _construct(kind: Callable[..., Family], parameters: dict[str, Any], classes: tuple[str, ...]) -> Family:
    return kind(**parameters, **({"classes": classes} if classes else {}))
