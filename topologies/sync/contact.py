"""Turns a row of `customers` into a row of `contacts`, with `protocol: json`."""

import json
import sys
from typing import TypedDict


class Customer(TypedDict):
    id: int
    first_name: str | None
    last_name: str
    email: str
    joined_at: str


class Contact(TypedDict):
    id: int
    name: str
    email: str
    domain: str
    joined_at: str


def contact(customer: Customer) -> Contact:
    email = customer["email"].strip().lower()
    user, _, domain = email.rpartition("@")
    if not user or not domain:
        raise ValueError(f"customer {customer['id']} has no valid email address")
    return {
        "id": customer["id"],
        "name": " ".join(f"{customer['first_name'] or ''} {customer['last_name']}".split()),
        "email": email,
        "domain": domain,
        "joined_at": customer["joined_at"],
    }


def main() -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        record = request["value"]
        answer = {"id": request["id"]}
        try:
            # The record of a deleted row has only its key, which is all that the sink needs.
            answer["out"] = [{"value": record if record.get("_deleted") else contact(record)}]
        except ValueError as error:
            answer["reject"] = str(error)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
