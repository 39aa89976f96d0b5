"""One model's accuracy and calibration, on all rows and on the rows kept."""

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

from fs_engine.report import table as cell
from fs_engine.report.table import ALL, KEPT, MEASURES, Column, Columns, ReportTable
from fs_engine.result import ModelResult, Result
from fs_engine.result.display import graded_quantity, score_of
from fs_engine.result.findings import Score


def accuracy_tables(result: Result, model: ModelResult) -> Iterator[tuple[str, ReportTable]]:
    """None for the normal distribution, whose measures are all in the scorecard."""
    score = score_of(result, model)
    if score is None or score.accuracy_all_rows.calibration is None:
        return
    caption = "Out of fold. Each column's model is fitted to, and judged on, that column's rows."
    if model.deployed:
        caption = "Of the predictions as they are."
    caption += " The model's accuracy is that on all rows." * bool(score.outlier_share)
    if result.data.distribution == "binomial":
        caption += " KS is the largest gap between the predictions' distributions by outcome."
    else:
        caption += " Gini is normalised: 1 for the true order of the rows, 0 for a random one."
    yield "accuracy", ReportTable("Accuracy", partial(_accuracy, score), caption)
    caption = (
        f"The {graded_quantity(result, model)}, in grades of about equal weight from the "
        "lowest prediction up. The standard error (SE) is that of the observed figure if the model "
        "is right and the rows are independent."
    )
    title = "Observed against expected, by grade"
    yield "calibration", ReportTable(title, partial(_calibration, score), caption)


def _accuracy(score: Score) -> Columns:
    kept, whole = dict(score.accuracy), dict(score.accuracy_all_rows)
    # RGA would repeat the Gini.
    fields = [field for field in MEASURES if field != "rga" and whole[field] is not None]
    return [
        Column("Measure", [MEASURES[field] for field in fields]),
        Column(KEPT, [kept[field] for field in fields], cell.number, detail=kept == whole),
        Column(ALL, [whole[field] for field in fields], cell.number),
    ]


def _calibration(score: Score) -> Columns:
    both = {KEPT: score.accuracy.calibration, ALL: score.accuracy_all_rows.calibration}
    grades = range(1, 1 + max(len(graded.rows) for graded in both.values() if graded))
    columns: Columns = [Column("Grade", grades)]
    for group, calibration in both.items():
        shown: list[tuple[str, str, cell.Format, bool]] = [
            ("Rows", "rows", cell.count, False),
            ("Weight", "weight", cell.number, True),
            ("Lowest", "lowest", cell.number, True),
            ("Highest", "highest", cell.number, True),
            ("Expected", "expected", cell.number, False),
            ("Observed", "observed", cell.number, False),
            ("SE", "standard_error", cell.number, False),
        ]
        for name, field, format, is_detail in shown:
            values = [value for value, _ in zip_longest(getattr(calibration, field), grades)]
            columns.append(Column(name, values, format, group, is_detail))
    return columns
