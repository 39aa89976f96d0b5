"""The bias of predictions as they are, and given coefficients against the data's own."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fs_engine.design.matrix import Design
from fs_engine.design.sample import Sample, columns_of
from fs_engine.families.fixed.family import SCORE, FixedFamily
from fs_engine.families.fixed.scores import given_coefficients
from fs_engine.families.linear.refits import LinearPartials
from fs_engine.findings.effects import Tester
from fs_engine.findings.regression import regression_table
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance, mean_test
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Flags, Floats, number
from fs_engine.numerics.progress import Progress, no_progress
from fs_engine.numerics.student import t_chance
from fs_engine.outliers.screening import Screening
from fs_engine.result.deployed import Bias, CoefficientCheck, Deployed

_MATERIAL = 0.01
_LEAST_EVENTS = 10


def can_recalibrate(distribution: Likelihood, sample: Sample) -> bool:
    """Whether the response varies on enough rows to show a slope."""
    y = sample.y
    events = min(np.sum(y > 0), np.sum(y < 1)) if distribution.is_share else np.sum(y > 0)
    return bool(np.ptp(y) > 0 and (distribution.is_normal or events >= _LEAST_EVENTS))


def _level_p(
    distribution: Likelihood, sample: Sample, predicted: Floats, covariance: Covariance
) -> float:
    """Of the test that the mean prediction is the mean response."""
    error = predicted - sample.y
    means = np.array([sample.mean(predicted), sample.mean(sample.y)])
    if distribution.at_edge(means[1:]).all():
        # With no event there is no scatter to measure, but the model says how likely that is.
        if not distribution.counts_events:
            return np.nan
        trials = sample.row_weights if sample.has_trials else 1.0
        return min(2 * float(np.exp(-np.sum(np.abs(error) * trials))), 1.0)
    if np.ptp(error) == 0:
        return float(not error.any())
    t, df = mean_test(error * sample.row_weights, covariance)
    if distribution.by_deviance:
        # A sample that is short of events by chance is short of scatter too.
        expected, observed = means * (1 - means) if distribution.is_share else means
        t /= np.sqrt(max(expected / observed, 1.0))
    return float(t_chance(t, df))


def bias_of(family: FixedFamily, sample: Sample, rows: Flags, alpha: float) -> Bias:
    whole, covariance = family.recalibration(sample), Covariance.robust(sample)
    own = whole.take(rows)
    predicted = family.predicted(sample)[rows]
    distribution = family.distribution
    size = own.mean(np.abs(own.y)) or np.nan
    share = own.mean(predicted - own.y) / size
    p = _level_p(distribution, own, predicted, covariance.take(rows))
    slope = error = slope_p = np.nan
    systematic = abs(share)
    if whole.X.shape[1] and can_recalibrate(distribution, own):
        used = covariance.needed(distribution.has_unit_dispersion(own))
        effect = Tester(family.linear, whole, used, rows, 0).effect(
            SCORE, Added(whole.X, True), no_progress
        )
        fit = family.linear.fit(own, 0, no_progress)
        systematic = (
            own.mean(np.abs(predicted - distribution.shifted(fit.predict(own.X), own.offset)))
            / size
        )
        if effect.adjustment and effect.t:
            slope, error = effect.slope, abs(effect.slope / effect.t)
            slope_p = effect.adjustment._replace(inflation=1.0).p(
                ((slope - 1) / max(error, 1e-12)) ** 2
            )
    return Bias(
        rows=len(own),
        mean_observed=number(own.mean(own.y)),
        mean_predicted=number(own.mean(predicted)),
        share=number(share),
        p=number(p),
        slope=number(slope),
        slope_error=number(error),
        slope_p=number(slope_p),
        systematic_share=number(systematic),
        biased=p < alpha / 2 and not abs(share) < _MATERIAL,
        miscalibrated=slope_p < alpha / 2 and abs(slope - 1) >= _MATERIAL,
    )


def deployed_findings(
    family: FixedFamily,
    design: Design,
    given: Mapping[str, float] | None,
    level: float,
    main: Screening,
    progress: Progress,
) -> Deployed:
    sample, kept = design.sample, main.kept
    whole = bias_of(family, sample, np.ones_like(kept), 1 - level)
    progress(0.5)
    return Deployed(
        bias=whole,
        bias_without_outliers=whole if kept.all() else bias_of(family, sample, kept, 1 - level),
        coefficients=None if given is None else _checks(family, design, given, kept, 1 - level),
    )


def _checks(
    family: FixedFamily, design: Design, given: Mapping[str, float], kept: Flags, alpha: float
) -> dict[str, CoefficientCheck]:
    values, terms = given_coefficients(design, given)
    written, used = design.as_written, columns_of(terms)
    names = tuple(written.column_names[j] for j in used)
    sample = written.sample.only(terms).take(kept)
    covariance = Covariance.robust(design.sample).take(kept)
    partials = family.linear.partials(sample, covariance, 0)
    assert isinstance(partials, LinearPartials)
    table, checks = regression_table(replace(written, column_names=names), partials, covariance), {}
    for (name, own), value in zip(
        table.terms.items(), values[np.append(0, used + 1)].tolist(), strict=True
    ):
        t = np.nan
        if own.coefficient is not None and own.standard_error is not None:
            t = (own.coefficient - value) / max(own.standard_error, 1e-9 * abs(value), 1e-300)
        chance = float(t_chance(t, own.df or np.nan))
        checks[name] = CoefficientCheck(
            given=value,
            estimate=own.coefficient,
            standard_error=own.standard_error,
            t=number(t),
            differs=chance < alpha / len(table.terms),
        )
    return checks
