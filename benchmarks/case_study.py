"""The Bitcoin data with and without the oil column's error, for docs/measurements.md."""

from collections import Counter
from collections.abc import Iterator

from fs_engine import Result, analyse, read_table
from tests.reference import REFERENCE

FILES = ("bitcoin.csv", "bitcoin_reconstructed.csv")
SEEDS = range(3)


def linear_lines(result: Result) -> Iterator[str]:
    model = result.models[0]
    assert model.regression
    assert model.time_order
    whole, last_kept = model.regression.all_rows, -1 - len(model.outliers.rows)
    runs = [(run.from_, run.to) for run in model.time_order.runs]
    yield f"oil's correlation with bitcoin {result.data.correlation['oil']['bitcoin']:.2f}"
    yield f"R2 {whole.r2:.3f}; {len(model.outliers.rows)} outliers, in {runs}"
    yield f"outliers by start {model.outliers.counts_by_start}; selected {model.selected}"
    for name, finding in model.predictors.items():
        hac = model.deletion_t[name].t_hac or [None]
        yield (
            f"{name:9} standardised {whole.terms[name].standardised:6.2f}  "
            f"t {model.steps.t[name][-1]:5.1f}  kept t {model.steps.t[name][last_kept]:5.1f}  "
            f"HAC t {hac[-1]:5.1f}  {finding.verdict}"
        )


def neural_lines(results: list[Result]) -> Iterator[str]:
    models = [result.models[1] for result in results]
    yield f"outliers {[len(model.outliers.rows) for model in models]}"
    yield f"by normal theory {[model.errors.normal_outliers for model in models]}"
    for index in (0, 1):
        errors = [round(result.scorecard[index].accuracy_all_rows.rmse or 0) for result in results]
        yield f"out-of-fold RMSE of {results[0].models[index].name} {errors}"
    yield f"better {[result.comparisons[0].better for result in results]}"
    for name in models[0].predictors:
        last = [round(model.deletion_t[name].t[-1] or 0, 1) for model in models]
        verdicts = Counter(model.predictors[name].verdict for model in models)
        yield f"{name:9} deletion t on all rows {last}  {dict(verdicts)}"


def main() -> None:
    spec = {
        "response": "bitcoin",
        "time": "date",
        "models": [{"kind": "linear"}, {"kind": "neural"}],
    }
    for file in FILES:
        table = read_table(REFERENCE / "bitcoin" / file)
        results = [analyse(table, spec | {"seed": seed}) for seed in SEEDS]
        print(f"{file}, linear, seed 0", *linear_lines(results[0]), sep="\n  ")
        print(f"  {results[0].models[0].errors.sentence}")
        normal = analyse(table, spec | {"models": [{"kind": "linear"}], "errors": "normal"})
        print(f"{file}, linear, normal errors", *linear_lines(normal), sep="\n  ")
        print(
            f"{file}, neural, seeds {list(SEEDS)}", *neural_lines(results), sep="\n  ", flush=True
        )


if __name__ == "__main__":
    main()
