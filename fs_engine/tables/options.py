"""Checks the options of reading, however they arrive."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from fs_engine.errors import InputError
from fs_engine.result.data import ReadingOptions
from fs_engine.text import listed, quoted

Codes = Iterable[str | float] | str | float


def checked_options(given: Mapping[str, Any]) -> ReadingOptions:
    known = list(ReadingOptions.model_fields)
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"There is no option {quoted(unknown[0])}. There are {listed(known)}.")
    fields = {name: value for name, value in given.items() if value is not None}
    if "sheet" in fields:
        fields["sheet"] = str(fields["sheet"])
    if "missing" in fields:
        fields["missing"] = _codes(fields["missing"])
    try:
        return ReadingOptions(**fields)
    except ValidationError as error:
        fault = error.errors()[0]
        name, value = fault["loc"][0], quoted(fault["input"])
        raise InputError(f"The option `{name}` cannot be {value}. {fault['msg']}.") from None


def _codes(given: Codes) -> list[str]:
    """One text may list several codes between commas, as a command or a form gives them."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    texts = [str(code) for code in (given if is_list else [given])]  # type: ignore[union-attr]
    for text in texts:
        if re.fullmatch(r"-\d+,\d+", text):
            raise InputError(
                f"In `missing`, {quoted(text)} may be one code or two. Write a decimal point, "
                "or a space after the comma."
            )
    codes = (code.strip() for text in texts for code in text.split(","))
    return list(dict.fromkeys(filter(None, codes)))
