from collections.abc import Iterator
from typing import Any

import etl


def check(reading: Any) -> Iterator[Any]:
    celsius = (reading["fahrenheit"] - 32) * 5 / 9
    if celsius < -273.15:
        raise etl.Reject("below absolute zero")
    yield {"celsius": celsius}
    if celsius >= 100:
        yield etl.Output({"boiling": True}, to="alarms")


etl.processor(check)
