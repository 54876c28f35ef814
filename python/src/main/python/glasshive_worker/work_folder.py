"""Keeps the worker's folder, which is its working folder, its TMPDIR and the home of this package."""

from __future__ import annotations

import contextlib
import os
import threading
from pathlib import Path


class WorkFolder:
    """Some modules of this package are first imported by a load, perhaps after a cleaner has deleted their files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        package = Path(__file__).parent
        self._modules = {file: file.read_bytes() for file in package.glob("*.py") if folder in file.parents}

    def restore(self) -> None:
        """Makes again whatever has been deleted. If it cannot, whoever needs a file fails with the reason."""
        with self._lock, contextlib.suppress(OSError):
            if not self._folder.is_dir():
                self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                self._folder.mkdir(0o700)
                os.chdir(self._folder)
            for file, source in self._modules.items():
                if not file.exists():
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(source)
