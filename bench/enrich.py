"""The transform of the benchmarks, which every side that runs Python imports."""

from typing import Any

IN_JQ = (
    ".customer.country |= ascii_upcase"
    " | .cents = ([.items[] | .count * .price] | add * 100 | round)"
    " | .due = (.paid | not)"
)


def enrich(order: dict[str, Any]) -> dict[str, Any]:
    customer = order["customer"]
    customer["country"] = customer["country"].upper()
    order["cents"] = round(sum(item["count"] * item["price"] for item in order["items"]) * 100)
    order["due"] = not order["paid"]
    return order
