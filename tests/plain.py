"""The linear Forward Search as the textbook has it, to check the product against."""

import numpy as np


def with_constant(X):
    return np.column_stack([np.ones(len(X)), X])


def plain_step(A, y, subset):
    """Everything about one step, given its subset. A holds the constant."""
    m, p = len(subset), A.shape[1]
    coefficients, _, rank, _ = np.linalg.lstsq(A[subset], y[subset], rcond=None)
    if rank < p:
        return None
    residuals = y - (A * coefficients).sum(axis=1)
    inside = np.isin(np.arange(len(y)), subset)
    whitened = np.linalg.solve(np.linalg.qr(A[subset], mode="r").T, A.T)
    hat = (whitened**2).sum(axis=0)
    size = np.abs(residuals)
    s = np.sqrt((size[inside] ** 2).sum() / max(m - p, 1)) or np.nan
    free = inside & (hat < 1 - 1e-9)
    return {
        "coefficients": coefficients,
        "size": size,
        "s2": s**2,
        "mdr": (size / np.sqrt(1 + hat))[~inside].min(initial=np.inf) / s,
        "msr": (size[free] / np.sqrt(1 - hat[free])).max(initial=0) / s,
        "next": np.sort(np.argsort(size, kind="stable")[: m + 1]),
    }


def plain_subsets(X, y, start):
    """Each subset after the start, from one `lstsq` and one `argpartition` a step."""
    A, subset = with_constant(X), np.asarray(start)
    for m in range(len(start), len(y)):
        coefficients = np.linalg.lstsq(A[subset], y[subset], rcond=None)[0]
        subset = np.argpartition(np.abs(y - A @ coefficients), m)[: m + 1]
        yield subset


def set_aside(model):
    """The rows that a model's result leaves out of its robust fit."""
    return sorted({*model.outliers.rows, *(row for group in model.remote for row in group.rows)})
