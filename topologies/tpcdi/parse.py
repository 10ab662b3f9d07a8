"""Turns a line of the feed into an object with the names of columns, with `protocol: json`."""

import json
import sys

TRADE = (
    *("id", "dts", "status_id", "type_id", "is_cash", "symbol", "qty", "bid_price"),
    *("account_id", "exec_name", "trade_price", "fee", "commission", "tax"),
)
CHANGE = ("account_id", "sk_account_id", "sk_broker_id", "sk_customer_id", "description")


def named(what: str, names: tuple[str, ...], fields: list[str]) -> dict[str, object]:
    """An empty field is left out, so that a change keeps what it does not give."""
    if len(fields) != len(names):
        raise ValueError(f"{what} has {len(names)} fields, and this line has {len(fields)}")
    account = fields[names.index("account_id")]
    if not account.isdecimal():
        raise ValueError(f"the account is a number, not {account!r}")
    given = {name: field for name, field in zip(names, fields, strict=True) if field}
    # As text, 7 and 007 would be two keys, and on Kafka might overtake each other.
    return {**given, "account_id": int(account)}


def parse(line: str) -> dict[str, object]:
    fields = line.split("|")
    if fields[0] == "ACCOUNT":
        return {"is_change": True, **named("a change of an account", CHANGE, fields[1:])}
    return named("a trade", TRADE, fields)


def main() -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        answer = {"id": request["id"]}
        try:
            answer["out"] = [{"value": parse(request.get("text", ""))}]
        except ValueError as error:
            answer["reject"] = str(error)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
