"""`fwdsearch run`: an analysis in this process."""

from service.cli import options
from service.cli.report_file import check_report_path


def run(
    file: options.File,
    response: options.Response = None,
    predictors: options.Predictors = None,
    categorical: options.Categorical = None,
    time: options.Time = None,
    id_column: options.Id = None,
    models: options.Models = None,
    transform: options.Transform = None,
    fan: options.Fan = False,
    robust_trace: options.RobustTrace = False,
    seed: options.Seed = None,
    spec_file: options.SpecFile = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    as_json: options.AsJson = False,
    report: options.Report = None,
) -> None:
    """Analyse a file, with no server. Exits 1 if the gate fails, 2 on bad input, 3 on a crash."""
    spec = options.spec_from(
        spec_file,
        predictors,
        models,
        categorical=categorical,
        transform=transform,
        fan=fan,
        robust_trace=robust_trace,
        response=response,
        time=time,
        id=id_column,
        seed=seed,
        date_format=date_format,
    )
    if report:
        check_report_path(report, file, spec_file)
    from fs_engine.analysis import run_plan
    from fs_engine.plan import prepare
    from fs_engine.tables import read_table
    from service.cli.ending import conclude
    from service.cli.terminal import progress_bar

    plan = prepare(read_table(file, sheet=sheet, decimal=decimal), spec)
    with progress_bar("Searching") as progress:
        result = run_plan(plan, progress)
    conclude(result, as_json, report)
