"""Translates each file from PostgreSQL to SQLite with sqlglot, and prints the milliseconds."""

import importlib
import logging
import sys
import time
from pathlib import Path

sqlglot = importlib.import_module("sqlglot")

logging.disable()
for path in sys.argv[1:]:
    text = Path(path).read_text()
    began = time.perf_counter()
    sqlglot.transpile(text, read="postgres", write="sqlite")
    print((time.perf_counter() - began) * 1000)
