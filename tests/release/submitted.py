"""The specs that each release's fixtures were given, by the searches' names."""

PLAIN = {"response": "price", "predictors": ["area", "age"]}
NETWORK = {"kind": "neural", "hidden": [2], "restarts": 1}
LINEAR = PLAIN | {
    "id": "house",
    "time": "sold",
    "fan": True,
    "robust_trace": {"breakdown_points": [0.5, 0.25], "efficiencies": [0.95]},
    "gate": {"max_outlier_share": 0.01, "stable": ["area"], "signs": {"age": "negative"}},
    "labels": {"model_id": "M-1"},
}
COMPARISON = PLAIN | {"models": [{"kind": "linear"}, NETWORK | {"name": "challenger"}]}
LOGISTIC = {
    "response": "outcome",
    "predictors": ["area", "age"],
    "gate": {"min_auc": 0.7, "signs": {"area": "positive"}},
}

FINISHED = {
    "0.1.0": {
        "linear": LINEAR,
        "neural": PLAIN | {"models": [NETWORK]},
        "estimator": PLAIN | {"models": [{"kind": "estimator", "estimator": "Ridge"}]},
        "comparison": COMPARISON,
    },
    "0.2.0": {
        "linear": LINEAR,
        "logistic": LOGISTIC,
        "formula": {
            "formula": "log(price) ~ area + log(age + 1) + C(sample)",
            "leave_out": [10],
            "report": {"title": "Prices", "author": "Model risk"},
            "gate": {"min_rows_to_overturn": {"area": 5}},
        },
        "fixed": PLAIN
        | {
            "models": [{"kind": "fixed", "prediction": "valuation"}],
            "holdout": {"column": "sample", "value": "test"},
            "gate": {"min_r2": 0.5, "max_bias": 0.001},
        },
        "comparison": COMPARISON,
    },
}
QUEUED = {"0.1.0": {"queued": LINEAR}, "0.2.0": {"queued": LINEAR, "queued logistic": LOGISTIC}}
PART_WAY = LINEAR | COMPARISON
