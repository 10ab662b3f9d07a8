from typing import Any

import etl


def add(payment: Any, context: etl.Context) -> Any:
    context.state = (context.state or 0) + payment["amount"]
    return {"account": context.key, "balance": context.state}


etl.processor(add)
