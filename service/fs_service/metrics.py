"""Prometheus metrics. They are totals, and name no project, search or value."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from fs_store import census
from fs_store.database import Database


class Metrics(Collector):
    """The queue's figures come from the database, so workers need no port of their own."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        requests = Histogram(
            "fwdsearch_http_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            registry=self._registry,
            buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
        )
        self.requests = cache(requests.labels)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            counts = census.take(self._database)
        except SQLAlchemyError:
            counts = None
        yield GaugeMetricFamily("fwdsearch_database_up", "1 if it answers.", int(bool(counts)))
        if counts:
            yield GaugeMetricFamily(
                "fwdsearch_oldest_queued_age_seconds",
                "How long the oldest queued search has waited.",
                counts.oldest_queued_seconds,
            )
            yield _gauges("fwdsearch_searches", "Stored searches.", "status", counts.searches)
            yield _gauges("fwdsearch_tasks", "Unfinished tasks.", "state", counts.tasks)
            yield _gauges("fwdsearch_webhooks", "Undelivered webhooks.", "state", counts.webhooks)


def _gauges(name: str, meaning: str, label: str, counts: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
