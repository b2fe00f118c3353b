"""One contract for every family, and each one's fit against an independent reference."""

import json
from pathlib import Path

import autograd
import autograd.numpy
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from support import fit, mlfit, notes, numbers_in, refusal, theta_of, write, write_table, write_xy

from mlfit.families.binomial import Bernoulli, Binomial
from mlfit.families.family import Rows
from mlfit.families.multinomial import Multinomial
from mlfit.families.negative_binomial import NegativeBinomial
from mlfit.families.table import FAMILIES, GLM_FAMILIES, family_type
from mlfit.families.tweedie import Tweedie

LINKS = {
    "logit": sm.families.links.Logit(),
    "probit": sm.families.links.Probit(),
    "cloglog": sm.families.links.CLogLog(),
}
LOG = sm.families.links.Log()
INSTANCES = {
    **{name: family_type(name)() for name in ("gaussian", *GLM_FAMILIES)},
    **{f"bernoulli-{link}": Bernoulli(("no", "yes"), link) for link in LINKS},
    **{f"binomial-{link}": Binomial(link_name=link) for link in LINKS},
    "negative-binomial-0.7": NegativeBinomial(0.7),
    "tweedie-1.1": Tweedie(1.1),
    "multinomial": Multinomial(("a", "b", "c")),
}
every_family = pytest.mark.parametrize("family", INSTANCES.values(), ids=INSTANCES)
SEEDS = st.integers(0, 10**6)


def draw(family, seed, rows=40):
    """Scores, and targets from all over the family's range."""
    random = np.random.default_rng(seed)
    z = random.uniform(-3, 3, (rows, *family.score_shape))
    if family.classes and family.name != "binomial":
        return z, random.integers(len(family.classes), size=rows).astype(float)
    candidates = np.array([-2.5, 0, 0.25, 0.9, 1, 2, 3.5, 40])
    return z, random.choice(candidates[family.is_valid(candidates)], rows)


def test_the_contract_covers_the_table():
    assert {family.name for family in INSTANCES.values()} == {*FAMILIES} - {"scores"}
    assert all(family_type(name).name == name for name in FAMILIES)


@every_family
@pytest.mark.filterwarnings("error::RuntimeWarning")
class TestEveryFamily:
    @given(seed=SEEDS)
    def test_derivatives_equal_finite_differences(self, family, seed):
        z, y = draw(family, seed)
        direction, step = np.random.default_rng(seed).standard_normal(z.shape), 1e-5
        above, below = (family.values_and_slopes(z + sign * step * direction, y) for sign in (1, -1))
        along = (family.values_and_slopes(z, y)[1] * direction).reshape(len(y), -1).sum(axis=1)
        assert along == pytest.approx((above[0] - below[0]) / (2 * step), rel=1e-6, abs=1e-7)
        bent = family.curvature(z, y, np.full(len(y), 2.0)).times(direction.copy())
        assert bent == pytest.approx((above[1] - below[1]) / step, rel=1e-6, abs=1e-7)
        slopes = family.mean_slope(z)
        moved = slopes * direction if z.ndim == 1 else np.einsum("ims,is->im", slopes, direction)
        means = family.mean(z + step * direction) - family.mean(z - step * direction)
        assert moved == pytest.approx(means / (2 * step), rel=1e-6, abs=1e-8)

    def test_the_formula_is_the_loss_and_autograd_can_follow_it(self, family):
        z, y = draw(family, 0)
        values, slopes = family.values_and_slopes(z, y)
        assert family.formula(z, y, np) == pytest.approx(values)
        assert autograd.grad(lambda z: family.formula(z, y, autograd.numpy).sum())(z) == pytest.approx(slopes)

    def test_the_loss_is_half_a_deviance(self, family):
        z, y = draw(family, 0)
        assert (family.values(z, y) >= 0).all()
        means = y if z.ndim == 1 else np.eye(z.shape[1])[y.astype(int)]
        with np.errstate(all="ignore"):
            assert family.values(family.link(means).clip(-600, 600), y) == pytest.approx(0, abs=1e-12)
        assert family.mean(family.link(family.mean(z))) == pytest.approx(family.mean(z))

    def test_far_scores_give_no_nan(self, family):
        z, y = draw(family, 0)
        with np.errstate(all="ignore"):
            z = 200 * z
            results = *family.values_and_slopes(z, y), family.curvature(z, y, None).diagonal()
        assert not any(np.isnan(values).any() for values in results)

    def test_information_is_the_curvature_at_the_mean(self, family):
        z, y = draw(family, 0)
        if family.name == "bernoulli":
            p, (failure, success) = (
                family.mean(z),
                (family.curvature(z, 0 * y + its, None).diagonal() for its in (0, 1)),
            )
            expected = (1 - p) * failure + p * success
        else:
            expected = family.curvature(z, family.mean(z) if z.ndim == 1 else y, None).diagonal()
        assert family.information(z, y, None).diagonal() == pytest.approx(expected)

    @given(seed=SEEDS, cut=st.integers(0, 40))
    def test_metrics_are_sums_over_blocks(self, family, seed, cut):
        rows = Rows(*draw(family, seed), np.random.default_rng(seed).uniform(0.5, 2, 40))
        first, second = (
            family.measure(Rows(*(its[part] for its in rows[:3]))) for part in (slice(cut), slice(cut, None))
        )
        first += second
        for key, value in family.measure(rows).metrics().items():
            assert first.metrics()[key] == pytest.approx(value), key


def simulate(name, rows=300, seed=0):
    """The command, statsmodels' family, and the data that is written."""
    random = np.random.default_rng(seed)
    x, exposure = random.standard_normal((rows, 2)) * [1, 100] + [0, 500], random.uniform(0.5, 3, rows)
    z = 0.5 * x[:, 0] - (x[:, 1] - 500) / 300
    mean, offset, more = exposure * np.exp(z + 1), np.log(exposure), {"e": exposure}
    command = f"fit-glm t.csv --family {name} --exposure e"
    if name in LINKS:
        y, family = (random.random(rows) < LINKS[name].inverse(z)).astype(int), sm.families.Binomial(LINKS[name])
        command, offset = f"fit-logistic t.csv --link {name} --offset e", exposure
    elif name == "gamma":
        y, family = random.gamma(3, mean / 3), sm.families.Gamma(LOG)
    elif name == "tweedie":
        y, family = random.gamma(2 * random.poisson(mean**0.5), mean**0.5 / 2), sm.families.Tweedie(LOG, 1.5)
    else:
        y, family = (
            random.poisson(mean * (1 if name == "poisson" else random.gamma(2, 0.5, rows))),
            sm.families.Poisson(),
        )
    write_xy("t.csv", x, y, **more)
    return command, family, sm.add_constant(x), y, offset


NAMES = [*GLM_FAMILIES, *LINKS]


@pytest.mark.parametrize("name", NAMES)
def test_equal_to_statsmodels(name):
    command, family, x, y, offset = simulate(name)
    result = fit(command)
    statistics = result["statistics"]
    if name == "negative-binomial":
        joint = sm.NegativeBinomial(y, x / x.max(axis=0), offset=offset).fit(
            method="bfgs", gtol=1e-10, maxiter=999, disp=0
        )
        assert (statistics["alpha"], statistics["aic"]) == pytest.approx((joint.params[-1], joint.aic), rel=1e-5)
        family = sm.families.NegativeBinomial(alpha=statistics["alpha"])
    expected = sm.GLM(y, x, family, offset=offset).fit(tol=1e-13)
    null = sm.GLM(y, x[:, :1], family, offset=offset).fit(start_params=[-offset.mean()], tol=1e-13)
    assert theta_of(result) == pytest.approx(expected.params, rel=1e-5)
    assert list(result["std_error"].values()) == pytest.approx(expected.bse, rel=1e-5)
    found = [statistics[key] for key in ("deviance", "null_deviance", "dispersion", "df_residual")]
    assert found == pytest.approx([expected.deviance, null.deviance, expected.scale, expected.df_resid], rel=1e-5)
    assert result["cost"] == pytest.approx(expected.deviance / (2 * len(y)))
    if name == "gamma":  # R takes the mean deviance for the dispersion here
        shape = len(y) / expected.deviance
        assert statistics["aic"] == pytest.approx(8 - 2 * stats.gamma.logpdf(y, shape, scale=expected.mu / shape).sum())
    elif name != "negative-binomial":
        assert statistics["aic"] == (None if name == "tweedie" else pytest.approx(expected.aic))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "options", ["--method gd", "--method BFGS --gradient auto", "--method trust-exact", "--method newton"]
)
def test_every_method_finds_the_same_optimum(name, options):
    command = f"{simulate(name)[0]} --l2 3"
    assert fit(f"{command} {options}")["cost"] == pytest.approx(fit(command)["cost"], rel=2e-9)


@pytest.mark.parametrize("name", NAMES)
def test_a_search_saves_a_model_that_predicts_as_it_was_measured(tiny_pieces, name):
    command, family, x, _, offset = simulate(name)
    result = fit(f"{command} --l1 0.1,3000 --cv 3 --test t.csv --save m.json --plot p.svg")
    assert (result["l1"], result["cv"]["rows"]) == (0.1, 300)
    assert numbers_in(result["test"]) == pytest.approx(numbers_in(result["train"]))
    predicted = [float(list(row.values())[-1]) for row in mlfit("predict m.json t.csv").rows]
    assert predicted == pytest.approx(family.link.inverse(x @ theta_of(result) + offset))
    assert json.loads(Path("m.json").read_text())["family"]["name"] == result["family"]


def test_metrics_equal_scikit_learn(tiny_pieces):
    command, _, x, y, offset = simulate("tweedie")
    result = fit(f"{command} --power 1.2")
    means = np.exp(x @ theta_of(result) + offset)
    expected = {
        "rows": len(y),
        "deviance": metrics.mean_tweedie_deviance(y, means, power=1.2),
        "d2": metrics.d2_tweedie_score(y, means, power=1.2),
        "rmse": metrics.root_mean_squared_error(y, means),
        "mae": metrics.mean_absolute_error(y, means),
    }
    assert result["train"] == pytest.approx(expected)


@pytest.mark.parametrize("as_proportions", [False, True])
def test_trials_are_as_many_rows(as_proportions):
    random = np.random.default_rng(0)
    dose, trials = random.standard_normal(30), random.integers(1, 12, 30)
    successes = random.binomial(trials, stats.norm.cdf(dose))
    write_table("a.csv", dose=dose, n=trials, y=successes / trials if as_proportions else successes)
    each = np.concatenate([np.arange(n) < s for n, s in zip(trials, successes, strict=True)])
    write_table("b.csv", dose=dose.repeat(trials), y=each.astype(int))
    grouped, single = fit("fit-logistic a.csv --trials n --link probit"), fit("fit-logistic b.csv --link probit")
    for key in ("theta", "std_error"):
        assert grouped[key] == pytest.approx(single[key], rel=1e-6)
    for key in ("correct", "weight", "log_loss", "auc"):
        assert grouped["train"][key] == pytest.approx(single["train"][key])
    family = sm.families.Binomial(LINKS["probit"])
    expected = sm.GLM(np.column_stack([successes, trials - successes]), sm.add_constant(dose), family).fit()
    assert [grouped["statistics"][key] for key in ("deviance", "aic")] == pytest.approx(
        [expected.deviance, expected.aic]
    )


@pytest.mark.parametrize("family", GLM_FAMILIES)
def test_counts_in_the_billions(family):
    write("t.csv", "x,y\n0,1e9\n0,3e9\n1,7e9\n1,9e9\n")
    assert theta_of(fit(f"fit-glm t.csv --family {family}")) == pytest.approx(np.log([2e9, 4]))


def test_the_deviance_of_large_counts_keeps_its_digits():
    write("t.csv", "x,y\n0,1000000000001\n0,999999999999\n1,4000000000002\n1,3999999999998\n")
    assert fit("fit-glm t.csv --family poisson --tol 1e-3")["statistics"]["deviance"] == pytest.approx(4e-12, rel=0.02)


@pytest.mark.parametrize("family", ["poisson", "negative-binomial", "tweedie"])
def test_a_level_with_no_events(family):
    write("t.csv", "g,y\na,1\na,9\nb,0\nb,0\nc,2\nc,18\n")
    result = fit(f"fit-glm t.csv --family {family}")
    assert (result["theta"]["g=c"], result["std_error"]["g=b"]) == (pytest.approx(np.log(2), rel=1e-4), None)
    assert notes(result, "partial-separation")[0]["columns"] == ["g=b"]


def test_overdispersion_is_noted_only_where_it_is_clear():
    assert not notes(fit(simulate("poisson")[0]), "overdispersion")
    command = simulate("negative-binomial")[0].replace("negative-binomial", "poisson")
    assert "negative-binomial" in notes(fit(command), "overdispersion")[0]["message"]
    assert not notes(fit(f"{command} --errors robust"), "overdispersion")


@pytest.mark.parametrize("freedom", [3, 20, 300])
def test_overdispersion_is_tested_at_a_thousandth(freedom):
    poisson = INSTANCES["poisson"]
    assert poisson.dispersion_notes(stats.chi2.isf(0.0007, freedom), freedom)
    assert not poisson.dispersion_notes(stats.chi2.isf(0.0013, freedom), freedom)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("link", LINKS)
def test_a_link_does_not_overflow_in_its_tails(link):
    z = np.array([-800.0, -40, 40, 800])
    values, slopes = INSTANCES[f"bernoulli-{link}"].values_and_slopes(z, np.ones(4))
    assert (values[:2] >= 40).all() and (slopes[:2] <= -1 + 1e-15).all()
    assert values[2:] == pytest.approx(0, abs=1e-17)


def test_counts_that_vary_too_little_get_the_poisson_fit():
    write_table("t.csv", x=np.arange(40) % 2, y=5 + np.arange(40) % 3)
    result = fit("fit-glm t.csv --family negative-binomial")
    assert (result["statistics"]["alpha"], result["theta"]) == (
        0,
        pytest.approx(fit("fit-glm t.csv --family poisson")["theta"]),
    )


def test_rows_with_no_exposure():
    write("t.csv", "x,e,y\n0,1,2\n0,0,0\n1,2,12\n")
    result = fit("fit-glm t.csv --family poisson --exposure e --save m.json")
    assert result["theta"]["x"] == pytest.approx(np.log(3))
    assert "1 row with zero e" in notes(result, "dropped")[0]["message"]
    assert [float(row["prediction"]) for row in mlfit("predict m.json t.csv").rows] == pytest.approx([2, 0, 12])


@pytest.mark.parametrize(
    ("options", "row", "complaint"),
    [
        ("fit-glm --family poisson --drop n", "2,5,-17", "'y': the target is -17"),
        ("fit-glm --family gamma --drop n", "2,5,0", "tweedie"),
        ("fit-glm --family negative-binomial --drop n", "2,5,1.5", "whole"),
        ("fit-glm --family poisson --exposure n", "2,-5,1", "'n': the exposure is -5"),
        ("fit-glm --family poisson --exposure n", "2,0,3", "and yet y is 3"),
        ("fit-logistic --trials n", "2,5,17", "the target is 17"),
        ("fit-logistic --trials n", "2,5.5,1", "whole number of trials"),
        ("fit-logistic --trials n", "2,5,1.5", "whole number of successes"),
    ],
)
def test_a_value_out_of_range(options, row, complaint):
    write("t.csv", f"x,n,y\n1,5,2\n{row}\n3,5,4\n")
    message = refusal(f"{options} t.csv")
    assert "t.csv, line 3" in message
    assert complaint in message


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fit-glm t.csv", "--family"),
        ("fit-glm t.csv --family poisson --power 1.5", "--power does not apply"),
        ("fit-logistic t.csv --link probit", "--link does not apply"),
        ("fit-logistic t.csv --offset n", "--offset does not apply"),
        ("compare t.csv --exposure n", "--exposure does not apply"),
    ],
)
def test_an_option_of_another_family(line, complaint):
    write("t.csv", "x,n,y\n1,5,2\n2,5,3\n3,5,4\n")
    assert complaint in refusal(line, status=2)


def test_a_target_like_counts_or_proportions_points_to_trials():
    write_table("t.csv", x=np.arange(40) % 7, y=np.arange(40) / 40)
    assert "--trials" in refusal("fit-logistic t.csv")
    write_table("t.csv", x=np.arange(40) % 7, y=np.arange(40) % 4)
    assert "--trials" in notes(fit("fit-logistic t.csv"), "numbers-as-classes")[0]["message"]
