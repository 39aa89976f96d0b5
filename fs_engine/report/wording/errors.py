"""What is wrong with a model's errors, and what to do about it."""

from collections.abc import Iterator
from itertools import chain, repeat

from fs_engine.report.wording.accuracy import distribution_in_words
from fs_engine.report.wording.fan import fan_of, scale_in_words
from fs_engine.result import ModelResult, Result
from fs_engine.result.base import Note
from fs_engine.result.data import DataReport
from fs_engine.result.display import LINK_BOUND
from fs_engine.result.errors import ErrorFindings, MissingCurve, RegimeChange, SpreadDriver
from fs_engine.text import counted, figure, listed, percent, quoted

_MOST_DRIVERS = 2
_OVERDISPERSED = 1.5
_DRIVERS = {"fitted": "the fitted value", "weight": "the weight", "time": "time"}
_COUNT = "The response looks like a count, and its spread grows with its mean"
_AMOUNT = "The response looks like a skewed amount, and its spread grows with its mean"
_BETTER = {
    "poisson": f"{_COUNT}. Try",
    "negative_binomial": f"{_COUNT}, beyond a Poisson's. Try",
    "gamma": f"{_AMOUNT}. To model that mean on its own scale, try",
    "tweedie": f"{_AMOUNT}. Since it has zeros, try",
    "fractional": "The response looks like a percentage that piles up at 0 or 100, which a normal "
    "model's predictions can pass. Divide it by 100, and try",
}


def word_the_errors(result: Result, model: ModelResult, errors: ErrorFindings) -> None:
    faults = _faults(errors, _rescalings(result, model))
    errors.notes = [Note(code=code, text=text) for code, text in faults]
    sentences = [note.text for note in errors.notes]
    if not sentences:
        sentences = [
            "The fit is exact, so it has no errors to describe."
            if errors.skew is None
            else "The errors show no marked skew, heavy tail or change in spread."
        ]
    errors.sentence = " ".join([*sentences, normal_test_sentence(model)]).strip()


def word_the_misfit(
    model: ModelResult, errors: ErrorFindings, data: DataReport, is_weighted: bool
) -> None:
    """For a distribution other than the normal."""
    errors.notes = [
        Note(code=code, text=text) for code, text in _misfits(model, errors, data, is_weighted)
    ]
    none = "No predictor's effect bends markedly, and the link is not rejected." * bool(
        model.regression
    )
    errors.sentence = " ".join(note.text for note in errors.notes) or none


def _misfits(
    model: ModelResult, errors: ErrorFindings, data: DataReport, is_weighted: bool
) -> Iterator[tuple[str, str]]:
    if curve := errors.curve:
        text = (
            f"The effect of {quoted(curve.predictor)} bends: a curve in it would remove about "
            f"{percent(curve.share, 2)} of the deviance. Add its logarithm, a spline or bins."
        )
        yield "curve", text
    if not model.regression:
        return
    table = model.regression.without_outliers
    if abs(table.link_test or 0.0) > LINK_BOUND:
        text = (
            f"The {data.link} link is rejected (t = {table.link_test:.2f} for the squared linear "
            "predictor). Add a curved term or an interaction, or try another link."
        )
        yield "link", text
    if (
        data.distribution in ("poisson", "binomial")
        and (table.dispersion or 0) > _OVERDISPERSED
        and not is_weighted
    ):
        text = (
            f"The response varies {figure(table.dispersion)} times as much as a "
            f"{distribution_in_words(data.distribution)} one would. The tests allow for "
            "that, but prediction limits from that distribution are too narrow."
        )
        yield "dispersion", text
    if lost := [
        name for name, own in model.regression.all_rows.terms.items() if own.coefficient is None
    ]:
        text = (
            f"There is no finite coefficient for {listed(lost)}: a level, or a range of values, "
            "has only one outcome. Its rows do not affect the other coefficients, and its "
            "predictor gets a score test. Merge that level with another."
        )
        yield "separation", text


def normal_test_sentence(model: ModelResult, is_normal: bool = True) -> str:
    """Empty unless the error law took rows back."""
    normal, count = model.errors.normal_outliers if model.errors else 0, len(model.outliers.rows)
    if normal <= count:
        return ""
    explained = f"all but {count:,}" if count else "it" if normal == 1 else "them all"
    assumed = "independent normal errors of one size" if is_normal else "the fitted distribution"
    return (
        f"A test that assumes {assumed} flags "
        f"{counted(normal, 'row')}; the other rows' own errors explain {explained}."
    )


def _rescalings(result: Result, model: ModelResult) -> Iterator[str]:
    """The advice on a power of the response, for each fault in turn that one could mend."""
    rescale = 'a transformation of the response ("fan": true tests which)'
    if fan := fan_of(result):
        transform = result.provenance.spec.transform
        if fan.recommended is None or fan.recommended == (transform.power if transform else 1):
            return repeat("The fan plot finds no better power of the response.")
        rescale = f"{scale_in_words(fan.family, fan.recommended)}, which the fan plot finds best"
    elif own := model.suggested_transform:
        rescale = f'{scale_in_words(own.family, own.power)}, with "transform": {own.power:g}'
    return chain([f"Try {rescale}."], repeat("The same transformation may help."))


def _faults(errors: ErrorFindings, rescaling: Iterator[str]) -> Iterator[tuple[str, str]]:
    if errors.regime:
        yield "regime", _regime(errors.regime)
    if errors.curve:
        yield "curve", _curve(errors.curve, rescaling)
    if errors.spread_follows:
        drivers = errors.spread_follows[:_MOST_DRIVERS]
        remedy = "Let prediction limits vary with it, or weight rows by their inverse variance."
        if drivers[0].kind == "weight":
            remedy = "Sampling weights do that. Check any weights that are meant as precisions."
        elif any(driver.kind == "fitted" for driver in drivers):
            remedy = next(rescaling)
        text = (
            f"The errors' spread follows {' and '.join(map(_driver, drivers))}, and is "
            f"{errors.spread_ratio:,.1f} times as wide on some rows as on others, so one margin "
            f"of error does not suit every prediction. {remedy}"
        )
        yield "spread", text
    if errors.skewed and errors.skew:
        long, short = ("above", "below") if errors.skew > 0 else ("below", "above")
        size = abs(errors.skew)
        times = f"{(1 + size) / (1 - size):.1f}" if size < 0.9 else "many"
        reach = f"{times} times as far {long} their median as {short} it"
        text = f"The errors are skewed: they reach {reach}."
        yield "skew", f"{text} {next(rescaling)}"
    sides = {"below": errors.lower_tail, "above": errors.upper_tail}
    if heavy := {side: own.df for side, own in sides.items() if own and own.heavy and own.df}:
        text = (
            f"Large errors {' and '.join(heavy)} the fit are more common than normal errors "
            f"allow, like a t with {min(heavy.values()):g} degrees of freedom. Take prediction "
            "limits from the residuals' own quantiles."
        )
        yield "tails", text
    if name := errors.better_distribution:
        yield "distribution", f'{_BETTER[name]} "distribution": "{name}".'


def _driver(driver: SpreadDriver) -> str:
    return _DRIVERS.get(driver.kind) or quoted(driver.predictor)


def _curve(curve: MissingCurve, rescaling: Iterator[str]) -> str:
    gain = f"which would explain {percent(round(curve.share, 2))} of the residual variance"
    if curve.predictor is None:
        remedy = f"{next(rescaling)} An interaction may be missing too."
        return f"The model misses a curve in the fitted value, {gain}. {remedy}"
    return (
        f"The model misses a curve in {quoted(curve.predictor)}, {gain}. Add a curved term in it, "
        "such as its square or logarithm."
    )


def _regime(regime: RegimeChange) -> str:
    before, after = figure(regime.scale_before), figure(regime.scale_after)
    if regime.kind == "spread":
        return (
            f"The size of the errors changes around {regime.time}: their standard deviation is "
            f"{before} before and {after} from then on. Judge the model's accuracy on the later "
            "period."
        )
    return (
        f"The relation breaks around {regime.time}: the fit to the earlier rows, whose errors are "
        f"about {before}, misses the later rows by about {figure(regime.error_carried_over)}, "
        f"where a fit of their own misses them by {after}. Fit the periods apart, or add a term "
        "for what changed."
    )
