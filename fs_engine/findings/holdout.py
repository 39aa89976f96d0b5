"""A model on rows that it was not fitted to."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import special

from fs_engine.design.matrix import Design
from fs_engine.design.sample import Sample
from fs_engine.families.base import Family
from fs_engine.families.fixed.family import FixedFamily
from fs_engine.families.searching import run_search
from fs_engine.findings.accuracy import Judged
from fs_engine.findings.comparison import gain_test
from fs_engine.findings.deployed import bias_of
from fs_engine.findings.measures import accuracy_of
from fs_engine.inference.covariance import Covariance
from fs_engine.numerics.arrays import Floats, number
from fs_engine.numerics.progress import Progress, share_of
from fs_engine.numerics.sampling import seed_for
from fs_engine.outliers.screening import Screening
from fs_engine.result.deployed import HoldoutFindings
from fs_engine.spec import Spec, Start

_MATERIAL_LOSS = 1.05
_TRIMMED = 0.02
_MOSTLY = 1 / 3


def holdout_findings(
    family: Family,
    linear: Family,
    fitted: Design,
    held: Design,
    spec: Spec,
    main: Screening,
    judged: Judged,
    progress: Progress,
) -> HoldoutFindings:
    """`linear` is the linear model of the same distribution."""
    sample, distribution, alpha = held.sample, family.distribution, 1 - spec.level
    if isinstance(family, FixedFamily):
        predicted = family.predicted(sample)
    else:
        fit = family.fit(
            fitted.sample, seed_for(spec.seed, "holdout"), share_of(progress, 0.0, 0.5)
        )
        predicted = distribution.shifted(fit.predict(sample.X), sample.offset)
    sample, fixed = replace(sample, scores=predicted[:, None]), FixedFamily(linear, 0)
    every = kept = np.ones(len(sample), np.bool_)
    if np.ptp(sample.y) > 0:
        kept = run_search(
            fixed, sample, [Start()], None, spec.seed, share_of(progress, 0.5, 1.0), spec.errors
        ).screening.kept
    loss, before = (
        _losses(family, sample, predicted),
        _losses(family, fitted.sample, judged.predicted_all_rows),
    )
    outliers = np.flatnonzero(~kept)
    outliers = outliers[np.argsort(-loss[outliers], kind="stable")]
    share = max(_TRIMMED, float(np.mean(~kept)), float(np.mean(~main.kept)))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, trimmed = (
            loss.mean() / before.mean(),
            _trimmed(loss, share) / _trimmed(before, share),
        )
    source: Literal["none", "few_rows", "all_rows"] = "none"
    if ratio > _MATERIAL_LOSS:
        if trimmed - 1 < _MOSTLY * (ratio - 1) and len(outliers):
            source = "few_rows"
        # A few enormous losses would drown the test of the rest.
        cap = np.quantile(np.append(loss, before), 1 - share)
        if trimmed > _MATERIAL_LOSS and _is_larger(
            np.minimum(loss, cap)[kept],
            sample.take(kept),
            np.minimum(before, cap),
            fitted.sample,
            alpha,
        ):
            source = "all_rows" if source == "none" or trimmed > 2 else source
    return HoldoutFindings(
        rows=len(sample),
        accuracy=accuracy_of(distribution, sample, predicted, every),
        accuracy_without_outliers=accuracy_of(distribution, sample, predicted, kept),
        bias=bias_of(fixed, sample, every, alpha),
        bias_without_outliers=bias_of(fixed, sample, kept, alpha),
        outliers=held.rows[outliers].tolist(),
        ids=held.ids_at(outliers),
        loss_ratio=number(ratio),
        trimmed_loss_ratio=number(trimmed),
        loss_from=source,
    )


def _losses(family: Family, sample: Sample, predicted: Floats) -> Floats:
    return np.asarray(
        family.residual(sample, predicted) ** 2
        / (1.0 if sample.weights is None else sample.weights.mean())
    )


def _trimmed(loss: Floats, share: float) -> np.float64:
    return np.float64(np.sort(loss)[: round((1 - share) * len(loss))].mean())


def _is_larger(
    one: Floats, its_sample: Sample, other: Floats, others_sample: Sample, alpha: float
) -> bool:
    """Whether the first mean exceeds the second beyond chance."""
    variances, dfs = [], []
    for values, sample in ((one, its_sample), (other, others_sample)):
        t, df = gain_test(values, Covariance.robust(sample))
        variances.append((values.mean() / t) ** 2 if t else 0.0)
        dfs.append(df)
    return bool(
        one.mean() - other.mean() > -special.stdtrit(min(dfs), alpha) * np.sqrt(sum(variances))
    )
