"""Keeps a search's plan and outputs for a moment, since the next task is often of that search."""

import threading
from collections.abc import Callable

from fs_engine.pipeline.parts import Outputs
from fs_engine.pipeline.plan import Plan

_KEPT_SECONDS = 2


class RecentPlan:
    """A plan holds its data, so an idle process lets go of it."""

    def __init__(self) -> None:
        self._kept: tuple[str, Plan, Outputs] | None = None

    def of(self, search_id: str, build: Callable[[], Plan]) -> tuple[Plan, Outputs]:
        kept, self._kept = self._kept, None
        if kept and kept[0] == search_id:
            return kept[1:]
        del kept  # Two plans are never in memory for one task.
        return build(), Outputs()

    def keep(self, search_id: str, plan: Plan, outputs: Outputs) -> None:
        self._kept = search_id, plan, outputs
        timer = threading.Timer(_KEPT_SECONDS, self._forget, [id(self._kept)])
        timer.daemon = True
        timer.start()

    def _forget(self, identity: int) -> None:
        if id(self._kept) == identity:
            self._kept = None
