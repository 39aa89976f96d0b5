"""The OpenAPI file says what the service does."""

import json
import subprocess
import sys

from fs_service.examples import OF_SCHEMAS, SEARCH_REQUESTS
from fs_service.problems import Problem
from openapi import generate
from tests.service.samples import spec

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def test_the_file_is_the_applications():
    stale = generate.FILE.read_text(encoding="utf-8") != generate.document()
    assert not stale, "Run: python -m openapi.generate"


def test_the_examples_are_real(embedded):
    api = embedded.client()
    search_id = api.run(SEARCH_REQUESTS["inline"]["value"])
    assert api.result(search_id)["models"][0]["outliers"]["rows"] == [13]
    assert OF_SCHEMAS["Search"][0].keys() == api.status(search_id).keys()
    assert OF_SCHEMAS["Problem"][0].keys() == Problem.model_fields.keys()


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(distributed, tmp_path):
    api = distributed.client()
    search = api.status(api.run(spec()))
    # With real ids, every route that reads is tried on a real result.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [[operations]]
        include-method = "GET"
        parameters = {{ search_id = "{search["id"]}", dataset_id = "{search["dataset_id"]}" }}
        """
    )
    (tmp_path / "openapi.json").write_text(generate.document(), encoding="utf-8")
    command = [
        *[
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            "openapi.json",
            "--url",
            distributed.url,
        ],
        *["--header", f"Authorization: Bearer {api.key}", "--checks", ",".join(CHECKS)],
        *["--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1"],
        *["--exclude-method", "DELETE"],
    ]
    for methods in ("--exclude-method", "--include-method"):
        command[-2] = methods
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
    assert api.get("/audit").json()["items"]


def test_no_two_schemas_have_one_name():
    names = json.loads(generate.document())["components"]["schemas"]
    assert [name for name in names if "__" in name] == []
