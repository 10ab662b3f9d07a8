#!/usr/bin/env python3
"""Return one output, return None for none, or yield several. What you print goes to the log."""

from typing import Any

import etl


def measure(record: Any) -> Any:
    word = record["word"]
    if not word:
        return None
    return {"word": word, "length": len(word)}


etl.processor(measure)
