"""What the scripts that lay out a repository share. Each is run as: SCRIPT REPOSITORY REQUESTS_FILE"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

repository = Path(sys.argv[1])
requests = []


def write_settings(name, implementation, settings=None, **parameters):
    """Writes a model's settings, and returns its folder."""
    folder = repository / name
    folder.mkdir(parents=True, exist_ok=True)
    declaration = {"name": name, "implementation": implementation, "parameters": parameters, **(settings or {})}
    (folder / "model-settings.json").write_text(json.dumps(declaration, indent=2))
    return folder


def tensor(name, values, datatype, **parameters):
    values = np.asarray(values)
    data = [None if pd.isna(value) else value for value in values.flatten().tolist()]
    described = {"name": name, "datatype": datatype, "shape": list(values.shape), "data": data}
    return {**described, "parameters": parameters} if parameters else described


def having(content_type, inputs, **parameters):
    return {"parameters": {"content_type": content_type, **parameters}, "inputs": inputs}


def ask(model, bodies, *output_lists):
    for body in bodies:
        requests.append({"model": model, "body": body})
        for names in output_lists:
            requests.append({"model": model, "body": {**body, "outputs": [{"name": name} for name in names]}})


def save_requests():
    Path(sys.argv[2]).write_text(json.dumps(requests))
