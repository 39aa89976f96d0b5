"""What changed between two results, from the results alone."""

from fs_engine.changes.coefficients import coefficient_changes
from fs_engine.changes.drift import drift_between
from fs_engine.changes.gate import gate_outcome
from fs_engine.changes.outliers import outlier_change
from fs_engine.changes.pair import Pair
from fs_engine.changes.verdicts import predictor_change
from fs_engine.result import ModelResult, Result
from fs_engine.result.changes import BiasChange, Changes, Compared, Drift, Measure, ModelChanges
from fs_engine.result.deployed import Deployed, HoldoutFindings
from fs_engine.result.display import score_of
from fs_engine.result.findings import Score
from fs_engine.spec.findings import ChangeGate

_Judged = Deployed | HoldoutFindings
_Scored = Score | HoldoutFindings | None
_ABOUT_THE_EVENT = ("mean_observed", "mean_predicted", "bias")


def changes_of(pair: Pair, gate: ChangeGate) -> Changes:
    """The figures alone: the report's wording adds the sentences and the notes."""
    drifts = drift_between(pair)
    changes = Changes(
        earlier=_compared(pair.earlier),
        later=_compared(pair.later),
        models=[_model(pair, old, new, drifts.scores.get(new.name)) for old, new in pair.models],
        drift=drifts.predictors,
        drift_unknown=drifts.unknown,
        response_drift=drifts.response,
    )
    changes.gate = gate_outcome(gate, changes, pair.unmatched(pair.later))
    return changes


def _compared(result: Result) -> Compared:
    data, provenance, times = result.data, result.provenance, result.points.time
    return Compared(
        response=data.response,
        distribution=data.distribution,
        event=data.event,
        rows_used=data.rows_used,
        first_time=times[0] if times else None,
        last_time=times[-1] if times else None,
        labels=provenance.spec.labels,
        version=provenance.versions.get("fwdsearch"),
        data_sha256=provenance.data_sha256,
        result_sha256=provenance.result_sha256,
        reading=provenance.reading,
        date=provenance.date,
        report=provenance.spec.report,
    )


def _model(pair: Pair, old: ModelResult, new: ModelResult, score: Drift | None) -> ModelChanges:
    by_term = coefficient_changes(pair, old, new)
    names = dict.fromkeys([*pair.later.data.predictors, *pair.earlier.data.predictors])
    was, now = score_of(pair.earlier, old), score_of(pair.later, new)
    return ModelChanges(
        name=new.name,
        earlier_name=old.name,
        kind=new.kind,
        predictors={
            name: predictor_change(pair, name, old, new, by_term.get(name, {})) for name in names
        },
        intercept=by_term.get(None, {}).get("intercept"),
        outliers=outlier_change(pair, old, new),
        score=score,
        accuracy=_accuracy(pair, was, now),
        accuracy_all_rows=_accuracy(pair, was, now, "accuracy_all_rows"),
        holdout_accuracy=_accuracy(pair, old.holdout, new.holdout),
        bias=_bias(pair, old.deployed, new.deployed),
        holdout_bias=_bias(pair, old.holdout, new.holdout),
    )


def _bias(pair: Pair, was: _Judged | None, now: _Judged | None) -> BiasChange | None:
    if pair.response_obstacle or not (was and now):
        return None
    is_new = now.bias.is_shown and not was.bias.is_shown
    return BiasChange(earlier=was.bias, later=now.bias, is_new=is_new)


def _accuracy(pair: Pair, was: _Scored, now: _Scored, rows: str = "accuracy") -> dict[str, Measure]:
    if pair.response_obstacle or not (was and now):
        return {}
    earlier, later = (
        {name: value for name, value in measures if isinstance(value, float)}
        for measures in (getattr(was, rows), getattr(now, rows))
    )
    same_deviance = not pair.differs("distribution") and not pair.asked_otherwise("tweedie_power")
    return {
        name: Measure(earlier=earlier[name], later=value)
        for name, value in later.items()
        if name in earlier
        and (same_deviance or not name.startswith("deviance"))
        and not (pair.event_is_swapped and name in _ABOUT_THE_EVENT)
    }
