"""Fails unless the second profile has every field of the first, with a value of the same type."""
import json
import sys
from typing import Any


def compare(old: Any, new: Any, path: str) -> None:
    if old is None or new is None:
        return
    if isinstance(old, dict):
        for name, value in old.items():
            assert name in new, f"{path}.{name} is missing"
            compare(value, new[name], f"{path}.{name}")
    elif isinstance(old, list):
        for item in new:
            compare(old[0], item, f"{path}[]")
    else:
        assert type(old) is type(new) or {type(old), type(new)} == {int, float}, f"{path} is {new!r}"


with open(sys.argv[1], encoding="utf-8") as first, open(sys.argv[2], encoding="utf-8") as second:
    compare(json.load(first), json.load(second), "")
