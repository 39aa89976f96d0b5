"""A predictor's verdict as a record."""

from collections.abc import Sequence

import numpy as np

from fs_engine.design import Design, Term
from fs_engine.findings.curves import jumps, significant_from
from fs_engine.findings.evidence import Evidence
from fs_engine.inference.added_variable import DeletionCurve
from fs_engine.numerics.arrays import number
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import PredictorFinding
from fs_engine.search.consensus import median_curve


def verdict_record(
    design: Design,
    term: Term,
    evidence: Evidence,
    restarts: Sequence[DeletionCurve],
    main: Screening,
    level: float,
    uses_f: bool,
) -> PredictorFinding:
    curve, positions = median_curve(restarts), np.array(evidence.responsible, np.int64)
    counts = evidence.verdict not in ("not_significant", "masked", "inconclusive")
    return PredictorFinding(
        verdict=evidence.verdict,
        contrast=design.contrast(term),
        inside=[other.name for other in design.terms if term.name in other.contains],
        rows=design.rows[positions].tolist(),
        ids=design.ids_at(positions),
        row_count=len(positions),
        remote_count=len(main.remote),
        explained_by_others=number(evidence.shared),
        significant_from=significant_from(curve, level, uses_f) if counts else None,
        jumps=jumps(design, curve, restarts, ~main.kept),
        without_outliers=evidence.without_outliers,
        strict=evidence.strict,
        all_rows=evidence.all_rows,
        filtered=evidence.filtered,
    )
