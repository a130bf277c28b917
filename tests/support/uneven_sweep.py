"""A sweep whose runs disagree in every way that a schema has to settle."""

import json

# Each column's value in the first runs, the middle ones and the last.
_VALUES = {
    "int_then_float": [1, 2, 2.5],
    "null_then_int": [None, None, 2**53 + 1],
    "null_then_bool": [None, True, None],
    "empty_then_ints": [[], [None], [1, 2]],
    "always_null": [None, None, None],
    "nan": [float("nan"), None, float("inf")],
}


def write_uneven_sweep(root, runs=12, rows=20):
    for run in range(runs):
        third = 3 * run // runs
        folder = root / f"trial_{run}_lr=[0.1,*] 100%"
        folder.mkdir(parents=True)
        params = {"seed": run, "batch": [32, 1e-05, "auto"][third], f"only_{third}": True}
        (folder / "params.json").write_text(json.dumps(params))
        values = {name: values[third] for name, values in _VALUES.items()} | {"eval": {f"score_{third}": run}}
        lines = [json.dumps({"step": step, **values}) + "\n" for step in range(0 if run == 5 else rows)]
        (folder / "result.json").write_text("".join(lines))
    return root
