import itertools
import textwrap

import pytest

from client import Worker


@pytest.fixture(scope="session")
def worker():
    """Shared, since importing the libraries takes seconds."""
    shared = Worker()
    yield shared
    shared.close()


@pytest.fixture
def fresh():
    own = Worker()
    yield own
    own.close()


@pytest.fixture
def model_py(tmp_path):
    """Writes a new folder with a model.py, from the bodies of its methods, and with further modules."""
    serial = itertools.count()

    def write(predict="return inputs", init="pass", top="", **modules):
        folder = tmp_path / str(next(serial))
        folder.mkdir()
        init, predict = (textwrap.indent(body, " " * 8) for body in (init, predict))
        modules["model"] = (
            f"import ctypes, os, sys\nimport numpy as np\n{top}\nclass Model:\n"
            f"    def __init__(self, context):\n{init}\n    def predict(self, inputs):\n{predict}\n"
        )
        for name, source in modules.items():
            file = folder / f"{name.replace('__', '/')}.py"
            file.parent.mkdir(exist_ok=True)
            file.write_text(source)
        return folder / "model.py"

    return write
