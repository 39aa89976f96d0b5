"""The record of rows entering and leaving the subset."""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats, Ints

_LAST_ENTRIES = 5_000  # Bounds a stored curve's size. Single rows matter near the end.


@dataclass(frozen=True)
class Moves:
    """One entry a move, in the order of the steps. With `start` they give every subset."""

    start: Ints
    m: Ints
    """The size of the subset that the move led to."""
    row: Ints
    entered: Flags

    def subset(self, m: int, n: int) -> Flags:
        """Which of the n rows are in the subset of size m."""
        made = np.searchsorted(self.m, m, side="right")
        crossings = np.bincount(np.concatenate([self.start, self.row[:made]]), minlength=n)
        return np.asarray(crossings % 2 == 1)

    def then(self, later: "Moves") -> "Moves":
        """With those of a search that began where this one ended."""
        m, row = np.append(self.m, later.m), np.append(self.row, later.row)
        return Moves(self.start, m, row, np.append(self.entered, later.entered))

    def last_entries(self) -> dict[str, Ints]:
        """The fields of a `DeletionCurve` that say which rows made it jump."""
        last = np.flatnonzero(self.entered)[-_LAST_ENTRIES:]
        return {"entered_m": self.m[last], "entered_row": self.row[last]}

    def sums(self, values: Floats) -> Floats:
        """Over each subset, indexed by its size."""
        changes = np.where(self.entered, values[self.row], -values[self.row])
        return np.asarray(
            values[self.start].sum() + np.bincount(self.m, changes, len(values) + 1).cumsum()
        )

    def entry_steps(self, n: int) -> Ints:
        """For each row, the subset size at which it entered for the last time."""
        steps = np.full(n, len(self.start))
        np.maximum.at(steps, self.row, self.m)
        return steps


def moves_of(m: Ints, members: Flags) -> Moves:
    """From the subset of each step, a row of `members` each."""
    step, row = np.divmod(np.flatnonzero(members[1:] != members[:-1]), members.shape[1])
    return Moves(np.flatnonzero(members[0]), m[step + 1], row, members[step + 1, row])
