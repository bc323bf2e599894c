"""A guest's script. It makes this folder a package, which the guest's Python could not find by itself."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

_PACKAGE = "gpbench_guest"

if __name__ == "__main__":
    folder = Path(__file__).resolve().parent
    # Or `import pysr` would find the driver of that name.
    sys.path[:] = [place for place in sys.path if Path(place).resolve() != folder]
    spec = spec_from_file_location(_PACKAGE, folder / "__init__.py")
    assert spec is not None
    sys.modules[_PACKAGE] = module_from_spec(spec)
    import_module(f"{_PACKAGE}.server").serve()
