"""A model as one SELECT, with the columns of predict."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from mlfit import sql
from mlfit.errors import UsageError, listed
from mlfit.model.model import Model
from mlfit.readers.cells import Style
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Term

_SPARE_COLUMNS = 200  # for those of a table that the training file lacked


def scoring_query(model: Model) -> str:
    encoder, family, precedent = model.encoder, model.family, model.precedent
    thetas = model.theta.reshape(len(model.theta), -1).T
    query = sql.Query(len(precedent.columns) + 3 * len(thetas) + _SPARE_COLUMNS)
    inputs = SqlInputs(query, encoder.schema, encoder.means, Style(precedent.decimal, na=precedent.settings.na))
    scores = []
    for theta in thetas:
        addends = [sql.number(theta[0])]
        for term, span in encoder.spans:
            with _refusing(term):
                addends += term.sql_score(inputs, theta[span])
        scores.append(query.let(sql.double(sql.total([*addends, *_offsets(model, inputs)])), is_needed=True))
    with _refusing(f"the {family.name} family"):
        # A class that is a number stays one, so that it can be compared with the table's target.
        classes = [sql.string(name) if encoder.target.is_text else _class(name) for name in family.classes]
        return query.select(family.sql_predict(query, scores, classes))


def _class(name: str) -> str:
    try:
        return repr(float(name)).removesuffix(".0")
    except ValueError:
        return sql.string(name)


def _offsets(model: Model, inputs: SqlInputs) -> list[str]:
    schema = model.encoder.schema
    with _refusing("the offset"):
        offsets = [inputs.number(schema.offset, fills=False)] if schema.offset else []
        if schema.exposure:  # without exposure nothing happens: -1e300 stands for the logarithm of zero
            template = "CASE WHEN {0} > 0 THEN ln({0}) WHEN {0} = 0 THEN -1e300 END"
            offsets.append(inputs.apply(template, inputs.number(schema.exposure, fills=False)))
    return offsets


@contextmanager
def _refusing(what: Term | str) -> Iterator[None]:
    try:
        yield
    except sql.InexpressibleError as error:
        if isinstance(what, Term):
            what = f"the {what.kind} term {what.label or listed(what.names(), 3) or listed(chain(*what.reads()))}"
        reason = f": {error}" if error.args else ""
        raise UsageError(f"--as sql cannot express {what}{reason}. Score with mlfit predict.") from None
