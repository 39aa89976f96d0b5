"""Logs a search to MLflow as one run."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fs_client.analysis import Analysis, Source, analysis_of
from fs_client.mlflow_entries import Curve, curves_of, params_of, tags_of
from fs_client.search import Search
from fs_engine.errors import InputError
from fs_engine.result import Result

_IDENTITY_TAG = "fwdsearch.export_sha256"
_COMPLETE_TAG = "fwdsearch.export_complete"
_KEY_STEPS_TAG = "fwdsearch.key_steps_only"
# MLflow takes 1,000 metrics, or 100 params or tags, in a request of at most 1 MB.
_METRICS_A_BATCH, _TEXTS_A_BATCH = 1_000, 25


def log_to_mlflow(
    source: Source,
    experiment: str | None = None,
    *,
    tracking_uri: str | None = None,
    run_name: str | None = None,
    all_steps: bool = False,
) -> str:
    """The id of the run that holds this result. The caller's active run is left alone.

    An experiment gets one run for one data, spec and result: a second export returns the first
    one's run, and completes it if that export was interrupted.

    A long curve's metric has its key steps, and the artifact `result.json` has them all. With
    `all_steps` the metrics do too, even in a run that was exported without.
    """
    analysis = analysis_of(source)
    result = analysis.result()
    tracker = _mlflow().MlflowClient(tracking_uri)
    name = experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "fwdsearch"
    run = _run_for(tracker, _experiment_id(tracker, name), result, run_name)
    run_id: str = run.info.run_id
    is_complete, was_thinned = (tag in run.data.tags for tag in (_COMPLETE_TAG, _KEY_STEPS_TAG))
    if not is_complete or (all_steps and was_thinned):
        if is_complete:
            tracker.delete_tag(run_id, _COMPLETE_TAG)
        try:
            _fill(tracker, run, analysis, all_steps)
        except BaseException:
            with suppress(Exception):  # The store may be what failed.
                tracker.set_terminated(run_id, "FAILED")
            raise
        tracker.set_terminated(run_id)
        if not all_steps:
            tracker.set_tag(run_id, _KEY_STEPS_TAG, "true", synchronous=True)
        elif was_thinned:
            tracker.delete_tag(run_id, _KEY_STEPS_TAG)
        tracker.set_tag(run_id, _COMPLETE_TAG, "true", synchronous=True)
    return run_id


def _mlflow() -> Any:
    if "mlflow" not in sys.modules:  # Otherwise the caller's own choice stands.
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        import mlflow
    except ModuleNotFoundError:
        raise InputError("The export needs MLflow: pip install 'fwdsearch[mlflow]'") from None
    return mlflow


def _experiment_id(tracker: Any, name: str) -> str:
    if (found := tracker.get_experiment_by_name(name)) is None:
        return str(tracker.create_experiment(name))
    if found.lifecycle_stage != "active":
        raise InputError(f"The experiment {name!r} was deleted. Restore it, or name another.")
    return str(found.experiment_id)


def _run_for(tracker: Any, experiment_id: str, result: Result, name: str | None) -> Any:
    identities = _identities(result)
    for identity in identities:
        if earlier := tracker.search_runs(
            [experiment_id], f"tags.`{_IDENTITY_TAG}` = '{identity}'", order_by=["start_time ASC"]
        ):
            return earlier[0]
    name = name or f"Forward Search of {result.data.response[:100]}"
    return tracker.create_run(experiment_id, tags={_IDENTITY_TAG: identities[0]}, run_name=name)


def _identities(result: Result) -> list[str]:
    """This release's, which no date, file name or new option alters, and the earlier releases'."""
    provenance = result.provenance
    spec = provenance.spec.model_dump(mode="json", exclude_defaults=True)
    as_stored = provenance.model_dump(mode="json", exclude={"versions"}, exclude_unset=True)
    if result.population and result.population.from_points:  # Its upgrade added these two.
        del as_stored["spec"]["distribution"], as_stored["date"]
    sources = [provenance.data_sha256, spec, provenance.result_sha256], as_stored
    return [sha256(json.dumps(source, sort_keys=True).encode()).hexdigest() for source in sources]


def _fill(tracker: Any, run: Any, analysis: Analysis, all_steps: bool) -> None:
    from mlflow.entities import Param, RunTag

    result, run_id = analysis.result(), run.info.run_id
    tags = tags_of(result)
    if isinstance(analysis, Search):
        tags["fwdsearch.search_id"] = analysis.id
    for kind, entries, size in (
        ("params", (Param(*item) for item in params_of(result).items()), _TEXTS_A_BATCH),
        ("tags", (RunTag(*item) for item in tags.items()), _TEXTS_A_BATCH),
        ("metrics", _missing_metrics(tracker, run, curves_of(result, all_steps)), _METRICS_A_BATCH),
    ):
        for batch in _batches(entries, size):
            tracker.log_batch(run_id, **{kind: batch}, synchronous=True)
    with TemporaryDirectory() as folder:
        analysis.save_report(Path(folder, "report.html"))
        analysis.save_result(Path(folder, "result.json"))
        tracker.log_artifacts(run_id, folder)


def _missing_metrics(tracker: Any, run: Any, curves: Iterable[Curve]) -> Iterator[Any]:
    from mlflow.entities import Metric

    for key, steps, values in curves:
        logged = tracker.get_metric_history(run.info.run_id, key) if key in run.data.metrics else []
        done = {metric.step for metric in logged}
        for step, value in zip(steps, values, strict=True):
            if value is not None and step not in done:
                yield Metric(key, float(value), run.info.start_time, step)


def _batches(entries: Iterable[Any], size: int) -> Iterator[list[Any]]:
    remaining = iter(entries)
    while batch := list(islice(remaining, size)):
        yield batch
