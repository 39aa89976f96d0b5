"""Writes openapi.json from the application: `python -m openapi.generate`."""

import json
from pathlib import Path

from fs_service.app import create_app
from fs_store.settings import Settings

FILE = Path(__file__).with_name("openapi.json")


def document() -> str:
    return json.dumps(create_app(Settings()).openapi(), indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    FILE.write_text(document(), encoding="utf-8")
