"""The transform as a module on the Python library."""

import etl
from enrich import enrich

etl.processor(enrich)
