"""Imports the Python files of a model's folder, apart from every other folder's files of the same names."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import importlib.util
import itertools
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

# MLflow runs a model from code as a module with this prefix.
MLFLOW_CODE_PREFIX = "code_model_"

_serial = itertools.count()
_open: dict[str, FolderModules] = {}


class FolderModules:
    """One load's modules. They live in a package with a unique name, to which their import statements are redirected."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders = [str(folder) for folder in folders]
        self._package = f"_glasshive_folder_{next(_serial)}"
        self._held: dict[str, bool] = {}
        self._path_seen: list[str] = []
        self.builtins: dict[str, Any] = {}

    def search_first(self, folder: Path) -> None:
        """Adds a folder. Call this before any of the modules is loaded."""
        self._folders.insert(0, str(folder))
        self._held.clear()

    def is_on_path(self) -> bool:
        self._adopt_path()
        return any(folder in sys.path for folder in self._folders)

    def holds(self, name: str) -> bool:
        """Whether an import of this name means a file of the folder."""
        top = name.partition(".")[0]
        self._adopt_path()
        if top not in self._held:
            self._held[top] = top.isidentifier() and any(_is_module(Path(folder, top)) for folder in self._folders)
        return self._held[top]

    def load(self, name: str) -> ModuleType:
        self._open_package()
        return importlib.import_module(f"{self._package}.{name}")

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Lets this thread's pickle and importlib find the modules by their plain names too. One load at a time may."""
        self._path_seen = list(sys.path)
        _plain_names.modules = self
        try:
            yield
        finally:
            self._adopt_path()
            _plain_names.modules = None
            while _plain_names.given:
                sys.modules.pop(_plain_names.given.pop(), None)
            # cloudpickle gives a later pickle of a class the class that it has made, and overwrites that one's methods.
            getattr(sys.modules.get("cloudpickle.cloudpickle"), "_DYNAMIC_CLASS_TRACKER_BY_ID", {}).clear()
            # MLflow and users' code put the folder there, where the next model would find its files.
            if self.is_on_path():
                sys.path[:] = [entry for entry in sys.path if entry not in self._folders]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Gives these modules to the import statements of code that MLflow has loaded, on this thread."""
        self._open_package()
        _plain_names.running = self
        try:
            yield
        finally:
            _plain_names.running = None

    def close(self) -> None:
        if _open.pop(self._package, None):
            for name in list(sys.modules):
                if name.partition(".")[0] == self._package:
                    del sys.modules[name]

    def _adopt_path(self) -> None:
        """Takes over a folder such as src/ that the load has put on sys.path, since the next model may have one too."""
        if _plain_names.modules is not self or sys.path == self._path_seen:
            return
        added = [entry for entry in sys.path if entry not in self._path_seen and entry not in self._folders]
        self._path_seen = list(sys.path)
        for entry in reversed(added):
            if isinstance(entry, str) and self._is_own_source(Path(entry).resolve()):
                self._folders.insert(0, entry)
                self._held.clear()

    def _is_own_source(self, folder: Path) -> bool:
        """Installed packages are left out, since their compiled parts work only under their own names."""
        return (
            any(folder.is_relative_to(Path(own).resolve()) for own in self._folders)
            and not {"site-packages", "dist-packages"}.intersection(folder.parts)
            and not any(folder.glob("*.dist-info"))
            and not any(folder.glob("*.so"))
        )

    def _open_package(self) -> None:
        if self._package not in _open:
            root = ModuleSpec(self._package, None, is_package=True)
            root.submodule_search_locations = self._folders
            sys.modules[self._package] = importlib.util.module_from_spec(root)
            self.builtins = {**vars(builtins), "__import__": self.redirect_import}
            _open[self._package] = self

    def redirect_import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if level > 0:
            return importlib.__import__(name, globals, locals, fromlist, level)
        # C code such as pickle passes a list, and then looks for the plain name in sys.modules.
        if isinstance(fromlist, list) or not self.holds(name):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = importlib.__import__(f"{self._package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self._package}.{name.partition('.')[0]}"]


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> ModuleType:
    own = _plain_names.running
    if own and globals and level == 0 and _is_loose(globals) and own.holds(name):
        return own.redirect_import(name, globals, locals, tuple(fromlist or ()))
    return _usual_import(name, globals, locals, fromlist, level)


def _is_loose(globals: Any) -> bool:
    """Whether these are the globals of a function that was pickled by value, or of MLflow's model from code."""
    return "__spec__" not in globals or str(globals.get("__name__")).startswith(MLFLOW_CODE_PREFIX)


def _is_module(path: Path) -> bool:
    return (
        os.path.isfile(f"{path}.py")
        or os.path.isfile(path / "__init__.py")
        # As in Python, a folder without __init__.py yields to an installed package.
        or (any(file.name != "model.py" for file in path.glob("*.py")) and not _is_installed(path.name))
    )


def _is_installed(name: str) -> bool:
    return name in sys.builtin_module_names or PathFinder.find_spec(name) is not None


class _SourceLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Compiles the source each time, so that nothing is written into the repository and nothing stale is read."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _open[self.name.partition(".")[0]].builtins
        super().exec_module(module)


class _Finder:
    """Finds the modules under a folder's unique package, the submodules of one that has its plain name, and the modules
    of a folder that has been put on sys.path."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top not in _open or path is None:
            own = _plain_names.modules
            comes_first = own is not None and (top in _plain_names.given or own.is_on_path())
            return _plain_names.find_spec(name, path) if comes_first else None
        spec = PathFinder.find_spec(name, path)
        for folder in path:
            # A later load must see the files as they are then.
            sys.path_importer_cache.pop(folder, None)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.loader.path)
        return spec


class _PlainNames(threading.local):
    """The last finder to be asked, so that a folder's file never replaces a module that a library imports."""

    def __init__(self) -> None:
        self.modules: FolderModules | None = None
        self.running: FolderModules | None = None
        self.given: list[str] = []

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if self.modules and self.modules.holds(name):
            return ModuleSpec(name, self, loader_state=self.modules)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        self.given.append(module.__name__)
        sys.modules[module.__name__] = module.__spec__.loader_state.load(module.__name__)


_plain_names = _PlainNames()
_usual_import = builtins.__import__
builtins.__import__ = _import  # type: ignore[assignment]
sys.meta_path.insert(0, _Finder())
sys.meta_path.append(_plain_names)
