"""Notices when most of many outliers are only a skewed response."""

from functools import partial

import numpy as np
from pydantic import BaseModel

from fs_engine.arrays import Floats
from fs_engine.design import Design
from fs_engine.families.linear import LinearFamily
from fs_engine.linear.columns import Columns
from fs_engine.linear.least_squares import LeastSquares
from fs_engine.model_searches import MainSearch
from fs_engine.parts import Outputs, Part, Progress
from fs_engine.result.base import Note
from fs_engine.search import run_search
from fs_engine.spec import Spec, Start
from fs_engine.spec.monitors import FanOptions
from fs_engine.transformations.powers import Powers, family_for
from fs_engine.transformations.sentences import scale_in_words

_MANY_ROWS = 5
_MANY_SHARE = 0.01
_ROWS_FOR_GUESS = 20_000
_TRIMMED_SHARE = 0.1
_POWERS = {"box_cox": FanOptions().lambdas, "yeo_johnson": [*FanOptions().lambdas, 1.5, 2.0]}


class Suggestion(BaseModel):
    notes: list[Note] = []


def suggestion_part(design: Design, spec: Spec, main: Part[MainSearch]) -> Part[Suggestion]:
    seconds = LinearFamily().search_seconds(*design.X.shape) / 2  # It is seldom needed.
    return Part("suggestion", Suggestion, partial(_suggest, design, spec, main), seconds, (main,))


def _suggest(
    design: Design, spec: Spec, main: Part[MainSearch], outputs: Outputs, progress: Progress
) -> Suggestion:
    X, y, found = design.X, design.y, outputs.of(main)
    flagged = len(found.flagged)
    if flagged < max(_MANY_ROWS, _MANY_SHARE * len(y)) or found.outliers.outcome == "exact_fit":
        return Suggestion()
    family, some = (
        family_for(design, None, "transform"),
        slice(0, None, 1 + len(y) // _ROWS_FOR_GUESS),
    )
    power = _likeliest(X[some], Powers.of(y[some], family), _POWERS[family])
    if power == 1:
        return Suggestion()
    z, starts = Powers.of(y, family).values(power), [Start(method=spec.start.method)]
    left = len(
        run_search(LinearFamily(), X, z, starts, spec.test_from, spec.seed, progress).outliers
    )
    if 2 * left >= flagged:
        return Suggestion()
    text = (
        f"The {flagged:,} outliers may be mostly a matter of scale: with "
        f"{scale_in_words(family, power)}, a search flags {f'{left:,}' if left else 'none'}. Check "
        f'the choice with "fan": true, and analyse that scale with "transform": {power:g}.'
    )
    return Suggestion(notes=[Note(code="transformation_suggested", text=text)])


def _likeliest(X: Floats, powers: Powers, lambdas: list[float]) -> float:
    """A quick guess: the most likely power on all rows, then without its worst, and once again."""
    values = np.column_stack([powers.values(power) for power in lambdas])
    jacobians = np.array([powers.log_jacobians(power) for power in lambdas])
    columns = Columns.of(X, values[:, 0], values[:, 1:])
    kept, count = np.ones(columns.n, np.bool_), int((1 - _TRIMMED_SHARE) * columns.n)
    for _ in range(3):
        residuals = LeastSquares.of(columns, kept).residuals()
        spreads = np.linalg.norm(residuals[:, kept], axis=1) + np.finfo(np.float64).tiny
        best = np.argmax(jacobians[:, kept].mean(axis=1) - np.log(spreads))
        size = np.abs(residuals[best])
        kept = size <= np.partition(size, count)[count]
    return lambdas[best]
