"""A file of the user's own, with a model or a method, as a module."""

import hashlib
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


def module_in(file: Path) -> ModuleType:
    """Named for its content, so that a cluster's workers unpickle the very same code."""
    code = file.read_bytes()
    name = f"{file.stem}_{hashlib.sha256(code).hexdigest()[:12]}".replace(".", "_")
    if name not in sys.modules:
        sys.path.append(str(file.resolve().parent))  # for the files beside it
        spec = spec_from_file_location(name, file.resolve())
        assert spec is not None  # callers give only files that end in .py
        module = sys.modules[name] = module_from_spec(spec)
        try:
            # Not by the loader, whose cached bytecode can miss an edit within the same second.
            exec(compile(code, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
