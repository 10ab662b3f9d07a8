"""Gives `import etl` the library, unless the module has an `etl` of its own.

etlctl puts this folder on PYTHONPATH, where the library itself would hide any package of that name.
"""

import importlib
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]
# Any other goes first, even a folder with no __init__.py or an editable install.
sys.modules.pop("etl", None)
_finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
if not any(finder.find_spec("etl", None) for finder in _finders):
    sys.path.append(os.path.dirname(_here))

if __name__ == "__main__":
    importlib.import_module("runpy").run_module("etl", run_name="__main__", alter_sys=True)
else:
    importlib.import_module("etl")
