"""The transform as a module that parses with orjson, as Quix Streams does."""

import importlib

import etl
from enrich import enrich

# It is installed only where this file runs, out of the type checker's sight.
orjson = importlib.import_module("orjson")
loads, dumps = orjson.loads, orjson.dumps
etl.processor(lambda text: dumps(enrich(loads(text))).decode(), text=True)
