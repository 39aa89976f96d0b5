"""The options that describe an analysis, and the spec that they add up to."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fs_engine.errors import InputError

File = Annotated[Path, Argument(help="A CSV, TSV, xlsx, Parquet or JSON file.")]
Response = Annotated[str | None, Option(help="The column to explain.")]
Predictors = Annotated[
    str | None, Option(metavar="A,B", help="By default every usable column but the response.")
]
Categorical = Annotated[
    str | None, Option(metavar="A,B", help="Numeric predictors whose values are levels.")
]
Time = Annotated[str | None, Option(help="The column that puts the rows in time order.")]
Id = Annotated[str | None, Option("--id", help="The column that labels the rows.")]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="KIND",
        help="linear (the default), neural, or an estimator such as RandomForestRegressor. "
        "Repeat it to compare models.",
    ),
]
Transform = Annotated[
    str | None,
    Option(metavar="LAMBDA", help="Analyse this power of the response: a number, or log."),
]
Fan = Annotated[bool, Option("--fan", help="Test which power of the response the data support.")]
RobustTrace = Annotated[
    bool, Option("--robust-trace", help="Trace LTS, S and MM estimates as robustness varies.")
]
Seed = Annotated[int | None, Option(help="One spec and seed give one result. By default 0.")]
SpecFile = Annotated[
    Path | None, Option("--spec", help="A JSON spec. Other options override its fields.")
]
Sheet = Annotated[str | None, Option(help="The sheet of an xlsx file.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , where a file is ambiguous.")]
DateFormat = Annotated[str | None, Option(help="How the time column is written, such as %d/%m/%Y.")]
AsJson = Annotated[bool, Option("--json", help="Print the result alone, as JSON.")]
Report = Annotated[
    Path | None, Option(metavar="OUT.html", help="Also write the report, as one HTML file.")
]


def spec_from(
    spec_file: Path | None,
    predictors: str | None,
    models: list[str] | None,
    *,
    categorical: str | None = None,
    transform: str | None = None,
    fan: bool = False,
    robust_trace: bool = False,
    **fields: object,
) -> dict[str, Any]:
    spec = {} if spec_file is None else _read_spec(spec_file)
    spec.pop("dataset", None)  # A spec written for the API also serves for a file.
    spec.update({name: value for name, value in fields.items() if value is not None})
    for field, names in (("predictors", predictors), ("categorical", categorical)):
        if names is not None:
            spec[field] = [name.strip() for name in names.split(",") if name.strip()]
    for field, is_on in (("fan", fan), ("robust_trace", robust_trace)):
        if is_on and not spec.get(field):  # The spec's own settings for it stay.
            spec[field] = True
    if transform is not None:
        spec["transform"] = _power(transform)
    if models:
        spec["models"] = [
            {"kind": name}
            if name in ("linear", "neural", "estimator")
            else {"kind": "estimator", "estimator": name}
            for name in models
        ]
    if "response" not in spec:
        raise InputError("Name the column to explain, with --response.", "response")
    return spec


def _power(text: str) -> float | str:
    """`log` is not 0, which on a response with zeros means Yeo-Johnson."""
    try:
        return "log" if text.lower() == "log" else float(text)
    except ValueError:
        message = f"--transform takes a number such as 0.5, or log, and not {text!r}."
        raise InputError(message, "transform") from None


def _read_spec(path: Path) -> dict[str, Any]:
    try:
        spec = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The spec {path} is not valid JSON: {error}.") from None
    if not isinstance(spec, dict):
        raise InputError(f"The spec {path} must be a JSON object.")
    return spec
