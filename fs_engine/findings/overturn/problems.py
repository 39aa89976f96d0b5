"""A refit as a problem for the exchange search, whose units are rows or whole groups."""

import numpy as np

from fs_engine.findings.overturn.exchange import (
    ALONE,
    BY_GROUP,
    ESTIMATED_SCALE,
    KNOWN_SCALE,
    Exchange,
)
from fs_engine.fits.parametric import Coefficient
from fs_engine.inference.covariance import Covariance, lags_for
from fs_engine.numerics.arrays import Flags, Floats, Ints


def changes(at: Coefficient) -> Floats:
    """What each row in the fit adds to the estimate, in `at.unit`."""
    room = 1 - at.fit.leverage
    is_free = at.fit.rows & (room > ALONE)
    return np.divide(
        at.pull * at.fit.working_residual, room, out=np.zeros(len(room)), where=is_free
    )


def of_rows(at: Coefficient, rows: Ints, sign: float, critical: float) -> Exchange:
    """With these candidates. A robust variance is imitated, and exact only where it begins."""
    fit, form = at.fit, ESTIMATED_SCALE
    groups: tuple[Ints, Floats, float] = np.empty(0, np.int64), np.empty(0), 0.0
    if fit.has_known_scale(at.covariance) or not critical:
        form = KNOWN_SCALE
    elif at.adjustment.kind != "classical":
        form, others = BY_GROUP, sign * changes(at)
        others[rows] = 0.0
        if (group := _alike(at.covariance)) is None:
            groups = np.arange(len(rows)), np.zeros(len(rows)), float(others @ others)
        else:
            totals = np.asarray(np.bincount(group, others), np.float64)
            present, member = np.unique(group[rows], return_inverse=True)
            groups = member, totals[present], float(np.sum(np.delete(totals, present) ** 2))
    basis = fit.basis_of(rows)
    return Exchange(
        basis,
        fit.working_residual[rows],
        np.einsum("ij,ij->j", basis, basis),
        ~fit.rows[rows],
        sign * at.direction,
        float(sign * at.estimate / at.unit),
        float((at.error / at.unit) ** 2),
        critical,
        fit.working.scale() ** 2 * fit.residual_df,
        float(fit.residual_df),
        form,
        *groups,
    )


def _alike(covariance: Covariance) -> Ints | None:
    """Groups of rows whose errors are summed. Blocks of time stand in for moving windows."""
    if covariance.clusters is not None or covariance.periods is None:
        return covariance.clusters
    periods = covariance.periods
    return periods // (lags_for(int(periods[-1]) + 1) + 1) if covariance.is_serial else periods


def of_groups(
    whole: Coefficient, at: Coefficient, group: Ints, is_out: Flags, sign: float, critical: float
) -> Exchange:
    """Each group is one row of a regression on the predictor less its fit on the others."""
    size = np.sqrt(np.bincount(group, whole.pull**2))
    products = np.bincount(group, whole.pull * whole.fit.working_residual)
    residual = np.divide(products, size, out=np.zeros(len(size)), where=size > 0)
    length = max(float(np.linalg.norm(size[~is_out])), ALONE)
    basis, unit = size / length, whole.unit / length
    return Exchange(
        basis[None],
        residual - basis * (basis[~is_out] @ residual[~is_out]),
        basis**2,
        is_out,
        np.array([sign]),
        float(sign * at.estimate / unit),
        float((at.error / unit) ** 2),
        critical,
        1.0,
        float(np.sum(~is_out)),
        KNOWN_SCALE if at.adjustment.kind == "classical" else BY_GROUP,
        np.arange(len(size)),
        np.zeros(len(size)),
        0.0,
    )
