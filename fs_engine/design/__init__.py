"""From a table and a spec to the numbers that a model is fitted to."""

from fs_engine.design.build import build_design, resolved_spec
from fs_engine.design.checks import checked_arrays
from fs_engine.design.description import describe, points
from fs_engine.design.matrix import Design
from fs_engine.design.sample import Sample, Term

__all__ = [
    "Design",
    "Sample",
    "Term",
    "build_design",
    "checked_arrays",
    "describe",
    "points",
    "resolved_spec",
]
