"""Runs the nir_opt_algebraic.py of the folder given, and prints the lists that it hands to AlgebraicPass as JSON."""

import contextlib
import json
import os
import runpy
import struct
import sys
from unittest import mock

passes = []


def term(value):
    if isinstance(value, (tuple, list)):
        return [term(part) for part in value]
    if isinstance(value, (bool, str)):
        return value
    if isinstance(value, float):
        return {"float": struct.unpack("Q", struct.pack("d", value))[0]}
    return {"int": str(value)}


def record(name, transforms, *args, **options):
    entries = [
        {
            "text": repr(tuple(transform[:3])),
            "search": term(transform[0]),
            "replace": term(transform[1]),
            "gate": transform[2] if len(transform) > 2 else "true",
            "status": transform[3].name if len(transform) > 3 else "PASS",
        }
        for transform in transforms
    ]
    passes.append({"name": name, "entries": entries})
    return mock.Mock(render=lambda: "")


folder = sys.argv[1]
sys.path.insert(0, folder)
# Mako only renders C, which nothing here asks for.
sys.modules["mako"] = sys.modules["mako.template"] = mock.Mock()
with contextlib.redirect_stdout(sys.stderr):
    import nir_algebraic

    nir_algebraic.AlgebraicPass = record
    sys.argv = ["nir_opt_algebraic.py", "--out", os.devnull]
    runpy.run_path(os.path.join(folder, sys.argv[0]), run_name="__main__")
json.dump(passes, sys.stdout)
