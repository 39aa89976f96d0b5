"""Categorical predictors."""

from fs_engine.arrays import Ints
from fs_engine.design.matrix import Design
from fs_engine.result.base import Note


def level_notes(design: Design, outliers: Ints) -> list[Note]:
    return []
