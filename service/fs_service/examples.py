"""Examples for the OpenAPI file. The data is made up: a straight line with one wild row."""

from typing import Any

_X = list(range(1, 21))
_Y = [2.9, 5.2, 6.8, 9.1, 11.3, 12.7, 15.0, 17.2, 18.9, 21.1,
      22.8, 25.3, 26.9, 9.0, 31.2, 32.8, 35.1, 37.0, 38.7, 41.2]  # fmt: skip

SEARCH_REQUESTS: dict[str, Any] = {
    "inline": {
        "summary": "Inline data, and every default",
        "value": {"dataset": {"columns": {"y": _Y, "x": _X}}, "response": "y"},
    },
    "uploaded": {
        "summary": "An uploaded time series",
        "value": {
            "dataset": {"id": "0663b9f1c2a4d05e8f7a1b3c9d2e4f60"},
            "response": "bitcoin",
            "predictors": ["sp500", "gold", "oil", "usd_eur", "usd_yuan"],
            "time": "date",
            "models": [{"kind": "linear"}],
            "labels": {"model_id": "M-104"},
        },
    },
}

_QUEUED = {
    "id": "0663b9f1d07e31a4c6b2908f5d7e1c33",
    "status": "queued",
    "progress": 0.0,
    "error": None,
    "project": "market-risk",
    "dataset_id": "0663b9f1c2a4d05e8f7a1b3c9d2e4f60",
    "spec": {"response": "bitcoin", "time": "date", "labels": {"model_id": "M-104"}},
    "labels": {"model_id": "M-104"},
    "estimated_seconds": 0.04,
    "result_sha256": None,
    "replay": None,
    "created_at": "2027-01-04T09:30:00Z",
    "started_at": None,
    "finished_at": None,
}

OF_SCHEMAS: dict[str, list[Any]] = {
    "Search": [_QUEUED],
    "Problem": [
        {
            "type": "about:blank",
            "title": "Conflict",
            "status": 409,
            "detail": "The search is running: it has no result yet.",
            "field": None,
            "request_id": "5f1c0e7a9b3d2c48",
        }
    ],
}
