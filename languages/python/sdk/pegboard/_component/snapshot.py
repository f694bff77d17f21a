"""Reads the project during the build, which is the only time that its files are there."""

import importlib
import random
import sys
import tomllib
from pathlib import Path
from typing import Any

# The standard library imports these at their first use, which would be too late.
_IMPORTED_LATE = [
    "_strptime",
    "encodings.ascii",
    "encodings.cp1252",
    "encodings.idna",
    "encodings.latin_1",
    "encodings.punycode",
    "encodings.utf_16",
    "encodings.utf_8_sig",
]


def import_plugin() -> list[random.Random]:
    """Returns the generators that it made without a seed. Each instance must seed them anew."""
    # Bytecode counts as fresh by size and whole seconds, so a quick edit could be overlooked.
    sys.dont_write_bytecode = True
    # componentize-py itself sees to the generator behind the functions of `random`.
    unseeded: dict[int, random.Random] = {}
    seed = random.Random.seed

    def note_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            unseeded[id(self)] = self
        else:
            unseeded.pop(id(self), None)
        seed(self, a, version)

    random.Random.seed = note_seed  # type: ignore[method-assign]
    for module in [*_IMPORTED_LATE, "plugin"]:
        importlib.import_module(module)
    random.Random.seed = seed  # type: ignore[method-assign]
    return list(unseeded.values())


def name_and_version() -> tuple[str, str]:
    manifest = Path(__file__).parents[2] / "pyproject.toml"
    match tomllib.loads(manifest.read_text(encoding="utf-8")):
        case {"project": {"name": str(name), "version": str(version)}}:
            return name, version
    raise ValueError("pyproject.toml lacks a `name` or a `version`; set both under [project]")
