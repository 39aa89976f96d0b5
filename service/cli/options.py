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
Seed = Annotated[int | None, Option(help="One spec and seed give one result. By default 0.")]
SpecFile = Annotated[
    Path | None, Option("--spec", help="A JSON spec. Other options override its fields.")
]
Sheet = Annotated[str | None, Option(help="The sheet of an xlsx file.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , where a file is ambiguous.")]
DateFormat = Annotated[str | None, Option(help="How the time column is written, such as %d/%m/%Y.")]
AsJson = Annotated[bool, Option("--json", help="Print the result alone, as JSON.")]


def spec_from(
    spec_file: Path | None, predictors: str | None, models: list[str] | None, **fields: object
) -> dict[str, Any]:
    spec = {} if spec_file is None else _read_spec(spec_file)
    spec.pop("dataset", None)  # A spec written for the API also serves for a file.
    spec.update({name: value for name, value in fields.items() if value is not None})
    if predictors is not None:
        spec["predictors"] = [name.strip() for name in predictors.split(",") if name.strip()]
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
