"""`fwdsearch run`: an analysis in this process."""

import sys

from service.cli import options


def run(
    file: options.File,
    response: options.Response = None,
    predictors: options.Predictors = None,
    time: options.Time = None,
    id_column: options.Id = None,
    models: options.Models = None,
    seed: options.Seed = None,
    spec_file: options.SpecFile = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    as_json: options.AsJson = False,
) -> None:
    """Analyse a file, with no server."""
    spec = options.spec_from(
        spec_file,
        predictors,
        models,
        response=response,
        time=time,
        id=id_column,
        seed=seed,
        date_format=date_format,
    )
    from fs_engine.analysis import run_plan
    from fs_engine.plan import prepare
    from fs_engine.tables import read_table
    from service.cli.summary import print_summary
    from service.cli.terminal import progress_bar

    plan = prepare(read_table(file, sheet=sheet, decimal=decimal), spec)
    with progress_bar("Searching") as progress:
        result = run_plan(plan, progress)
    if as_json:
        sys.stdout.buffer.write(result.brief().model_dump_json().encode() + b"\n")
    else:
        print_summary(result)
