"""Rows that repeat others, as when a file is appended twice or a join multiplies its rows."""

import numpy as np
import polars as pl

from fs_engine.design.matrix import Design
from fs_engine.result.findings import MAX_LISTED_ROWS
from fs_engine.result.odd_rows import DuplicatedRows

_TIMES_CHANCE = 10  # Wide, since columns that go together coincide more often than is reckoned.
_LEAST_REPEATED = 5  # Distinct rows. Fewer are no block, and change no test.


def duplicated_rows(design: Design) -> DuplicatedRows | None:
    """Chance is judged from near misses: coarse data that have copies have those too.

    If two rows agree in a column with odds q, then for each pair that differs in that column
    alone, chance gives q pairs that are equal.
    """
    roles, rows = design.roles, np.unique(design.rows)
    names = {*(design.response_sources or [roles.response]), *roles.of_response.values()}
    names |= {name for term in design.terms for name in term.sources}
    names |= {roles.time, roles.weights, roles.cluster, roles.counts, *roles.predictions}
    frame = design.table[[name for name in design.table.columns if name in names]][rows]
    hashes = [column.hash(seed) for seed, column in enumerate(frame)]
    keys = sum(hashes[1:], hashes[0])
    is_first = keys.is_first_distinct()
    repeated, distinct = keys.filter(~is_first).n_unique(), keys.filter(is_first)
    if repeated < _LEAST_REPEATED:
        return None
    for column in (column.filter(is_first) for column in hashes):
        agreeing, pairs = _equal_pairs(column), len(column) * (len(column) - 1) / 2
        if _TIMES_CHANCE * _equal_pairs(distinct - column) * agreeing > repeated * (
            pairs - agreeing
        ):
            return None
    copies = (~is_first).arg_true()
    listed = rows[copies[:MAX_LISTED_ROWS].to_numpy()].tolist()
    return DuplicatedRows(
        row_count=len(copies),
        rows=listed,
        ids=design.ids_at(design.positions_at(listed)),
        originals=[int(rows[keys.index_of(keys[at])]) for at in copies[:MAX_LISTED_ROWS]],
    )


def _equal_pairs(values: pl.Series) -> float:
    ties = values.unique_counts().cast(pl.Float64).to_numpy()
    return float(ties @ (ties - 1) / 2)
