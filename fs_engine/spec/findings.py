"""Which conclusions to draw, and the user's own rules for accepting a model."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from fs_engine.spec.base import Section

Sign = Literal["positive", "negative"]


class Findings(Section):
    """Each analysis can be switched off."""

    verdicts: bool = True
    importance: bool = True
    selection: bool = True
    scorecard: bool = True
    comparisons: bool = True
    """Of the first linear model, or else the first model, with each other one."""
    overturn: bool = True
    """The fewest rows that overturn each coefficient, and a challenger's win."""
    segments: bool = True
    """What sets of rows share. It reads the columns outside the model too."""
    time_order: bool = True
    """Durbin-Watson and runs of outliers. Verdicts and folds follow a time column regardless."""
    tolerance: float = Field(0.01, ge=0, le=10)
    """The share by which the selected predictors' out-of-fold RMSE may exceed that of all."""


class Gate(Section):
    """Rules for accepting the models. The result says pass, fail or inconclusive for each."""

    max_outlier_share: float | None = Field(None, ge=0, le=1)
    """The largest share of the rows that may be outliers: 0.05 is 5%."""
    stable: list[str] = Field([], max_length=1_000)
    """Predictors whose verdict must be `stable`."""
    signs: dict[str, Sign] = Field({}, max_length=1_000)
    """The direction that each of these predictors' effects must have. Of two levels, name one, as
    in `driveway=no`."""
    min_rows_to_overturn: dict[str, PositiveInt] = Field({}, max_length=1_000)
    """Each of these coefficients must stay significant unless at least so many rows are removed."""
    min_r2: float | None = Field(None, le=1)
    min_auc: float | None = Field(None, ge=0, le=1)
    max_bias: float | None = Field(None, ge=0)
    """The largest systematic error, as a share of the mean size of the response. These three are
    judged on the holdout if there is one, and else on all rows, out of fold."""
    models: list[str] | None = Field(None, min_length=1, max_length=10)
    """The names of the models that the rules apply to. By default all."""

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        rules = {name: own for name, own in self if name != "models"}
        if all(own in (None, [], {}) for own in rules.values()):
            raise ValueError(f"give at least one rule: {', '.join(rules)}")
        return self


class ChangeGate(Section):
    """Rules for accepting a later result, given an earlier one."""

    max_drift: float | None = Field(None, ge=0)
    """The largest population stability index that a predictor or a score may have."""
    no_worse_verdict: bool = False
    """No predictor's verdict may be worse than before."""
