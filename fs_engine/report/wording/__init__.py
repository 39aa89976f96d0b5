"""Every sentence of a result, written from its figures alone."""

from functools import partial

from fs_engine.report.wording.deployed import deployed_sentence, holdout_sentence, miss_sentence
from fs_engine.report.wording.errors import word_the_errors, word_the_misfit
from fs_engine.report.wording.fan import fan_sentence
from fs_engine.report.wording.models import comparison_sentence, reduction_sentence, word_the_gate
from fs_engine.report.wording.notes import model_notes
from fs_engine.report.wording.overturn import word_the_overturns
from fs_engine.report.wording.robust_trace import trace_sentence
from fs_engine.report.wording.segments import word_the_segments
from fs_engine.report.wording.verdicts import verdict_sentence
from fs_engine.result import Result
from fs_engine.result.display import is_straight


def put_into_words(result: Result) -> Result:
    """Fill in the sentences and each model's notes."""
    spec, models = result.provenance.spec, {model.name: model for model in result.models}
    accuracies = {own.model: own.accuracy_all_rows for own in result.scorecard}
    for model in result.models:
        of_a_fit = partial(verdict_sentence, is_learner=not is_straight(model))
        sentence = miss_sentence if model.deployed else of_a_fit
        for name, finding in model.predictors.items():
            if finding.verdict:
                finding.sentence = sentence(name, finding, result.data.levels.get(name))
        if model.deployed:
            model.deployed.sentence = deployed_sentence(model.deployed)
        if model.holdout:
            model.holdout.sentence = holdout_sentence(model.holdout, accuracies.get(model.name))
        if model.reduction:
            model.reduction.sentence = reduction_sentence(model, model.reduction)
        if model.fan:
            model.fan.sentence = fan_sentence(model, model.fan, spec)
        if model.robust_trace:
            model.robust_trace.sentence = trace_sentence(model.robust_trace)
        if model.errors and result.data.distribution != "normal":
            word_the_misfit(model, model.errors, result.data, spec.weights is not None)
        elif model.errors:
            word_the_errors(result, model, model.errors)
        model.notes = model_notes(result, model)
    for own in result.comparisons:
        alike = models[own.baseline].outliers.rows == models[own.challenger].outliers.rows
        by_fit = not models[own.baseline].blind_order
        refitted = [name for name in (own.baseline, own.challenger) if not models[name].deployed]
        own.sentence = comparison_sentence(own, alike, by_fit, refitted)
    word_the_overturns(result)
    word_the_segments(result)
    if spec.gate and result.gate:
        word_the_gate(result.gate, spec.gate, result.models, result.data.rows_used)
    return result
