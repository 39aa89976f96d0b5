"""`fwdsearch run`: an analysis in this process."""

from fs_service.cli.options import Options, with_options


@with_options
def run(options: Options) -> None:
    """Analyse a file, with no server. Exits 1 if the gate fails, 2 on bad input, 3 on a crash."""
    spec = options.spec()
    options.check_report_path()
    from fs_engine.api.analysis import run_plan
    from fs_engine.pipeline.plan import prepare
    from fs_engine.tables import read_table
    from fs_service.cli.ending import conclude
    from fs_service.cli.terminal import progress_bar

    plan = prepare(read_table(options.file, **options.reading()), spec)
    with progress_bar() as progress:
        result = run_plan(plan, progress)
    conclude(result, options.as_json, options.report)
