"""A ValidMind test provider. It only follows ValidMind's protocol, and never imports it."""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from fs_client import validmind_checks as checks
from fs_client.analysis import Source, analysis_of
from fs_engine.errors import InputError
from fs_engine.result import Result
from fs_engine.spec import Spec, parse_spec

if TYPE_CHECKING:
    from fs_engine.tables import Table

_Test = Callable[..., checks.Outputs]

_CHECKS: dict[str, _Test] = {
    "DeletionT": checks.deletion_t,
    "Outliers": checks.outliers,
    "Comparison": checks.comparison,
}
_SAVED = "saved."


class ValidMindProvider:
    """`DeletionT`, `Outliers` and `Comparison` analyse a ValidMind dataset in this process.

    Under `saved.` they take a finished result as the param `result` instead. A provider holds no
    result of its own, because ValidMind keeps the tests that it first loaded under a namespace.
    """

    def __init__(self) -> None:
        self._last: tuple[tuple[str, str], Result] | None = None

    def list_tests(self) -> list[str]:
        return [prefix + name for prefix in ("", _SAVED) for name in _CHECKS]

    def load_test(self, test_id: str) -> _Test:
        if test_id not in self.list_tests():
            raise FileNotFoundError(f"No test {test_id!r}. There are {self.list_tests()}.")
        name = test_id.removeprefix(_SAVED)
        return _joined(name, _saved if test_id != name else self._analysed, _CHECKS[name])

    def _analysed(
        self,
        dataset: Any,
        predictors: list[str] | None = None,
        time: str | None = None,
        id: str | None = None,
        model_specs: list[dict[str, Any]] | None = None,  # `models` is an input to ValidMind.
        level: float | None = None,
        seed: int | None = None,
        spec: Mapping[str, Any] | None = None,
    ) -> Result:
        from fs_engine import analyse

        if dataset.target_column is None:
            raise InputError("Give init_dataset a target_column: the response.", "response")
        named: dict[str, Any] = {
            "predictors": predictors,
            "time": time,
            "id": id,
            "models": model_specs,
        }
        response = None if dict(spec or {}).get("formula") else str(dataset.target_column)
        named |= {"level": level, "seed": seed, "response": response}
        asked = parse_spec(
            {**dict(spec or {}), **{k: v for k, v in named.items() if v is not None}}
        )
        table = _table_of(dataset, asked)
        # The three tests usually run one after another on one analysis.
        key = table.sha256, asked.model_dump_json() + table.reading.model_dump_json()
        if self._last is None or self._last[0] != key:
            self._last = key, analyse(table, asked)
        return self._last[1]


def _table_of(dataset: Any, spec: Spec) -> "Table":
    """The features, and any column that the spec names. Only features are predictors by default."""
    from fs_engine.tables import as_table
    from fs_engine.tables.names import matches

    # `df` lacks the columns that `assign_predictions` adds.
    frame = getattr(dataset, "_df", dataset.df)
    features, names = set(map(str, dataset.feature_columns)), list(map(str, frame.columns))
    texts = _texts_in(spec.model_dump(exclude={"labels", "report"}))
    wanted = features.union(*(matches(text, names) for text in texts))
    wanted.update(name for name in names if name in (spec.formula or ""))
    table = as_table(frame.loc[:, [name in wanted for name in names]])
    for name in wanted - features:
        table.reading.not_predictors[name] = "it is no feature of the dataset"
    return table


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []


def _saved(result: Source | None = None) -> Result:
    if result is None:
        raise InputError("Give the param `result`: the path of a result's JSON.", "result")
    return analysis_of(result).result()


def _joined(name: str, source: Callable[..., Result], check: _Test) -> _Test:
    """ValidMind reads a test's inputs and params from its signature: here, those of both."""
    of_source = list(inspect.signature(source).parameters.values())
    _, *of_check = inspect.signature(check).parameters.values()

    def test(**given: Any) -> checks.Outputs:
        params = {param.name: given.pop(param.name) for param in of_check if param.name in given}
        return check(source(**given), **params)

    parameters = [param.replace(kind=param.KEYWORD_ONLY) for param in (*of_source, *of_check)]
    test.__name__, test.__doc__ = name, check.__doc__
    vars(test).update(
        __signature__=inspect.Signature(parameters, return_annotation=checks.Outputs),
        __tags__=["forward_search", "robustness", "tabular_data"],
        __tasks__=["regression", "classification"],
    )
    return test
