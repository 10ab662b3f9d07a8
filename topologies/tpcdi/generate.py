"""Prints a made-up brokerage: its `tables` as input for psql, or a batch of its `feed`.

The same options always give the same lines.
"""

import argparse
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta

START = datetime.fromisoformat("2026-01-05 09:30")
BATCH_IDS = 10**9  # each batch numbers its trades from a multiple of this
SECURITIES = 500
BROKERS = 5000
CUSTOMERS = 1_000_000
SPELL = 1000  # lines for which one tenth of the accounts is active
BUSY_ACCOUNTS = 20  # of that tenth, which get half of the lines

STATUSES = {"CMPT": "Completed", "CNCL": "Canceled", "PNDG": "Pending", "SBMT": "Submitted"}
TYPES = {
    "TLB": "Limit Buy",
    "TLS": "Limit Sell",
    "TMB": "Market Buy",
    "TMS": "Market Sell",
    "TSL": "Stop Loss",
}
NAMES = ("Ada Brandt", "Chen Costa", "Émile Dubois", "Femi Eze", "Greta O'Gara", "Hugo Fujita")
PURPOSES = ("College fund", "Day trading", "House deposit", "Pension", 'The "rainy day" fund')

# Gives a number from 0 up to 1. Only `random()` is promised to stay the same in later Pythons.
Draw = Callable[[], float]
Row = Sequence[object]


def up_to(draw: Draw, most: int) -> int:
    return 1 + int(draw() * most)


def one_of(draw: Draw, choices: Sequence[str]) -> str:
    return choices[int(draw() * len(choices))]


def dollars(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"


def symbol(security: int) -> str:
    return "".join(chr(ord("A") + security * 7919 // 26**place % 26) for place in range(4))


def details(draw: Draw) -> Row:
    """An account's broker, customer and description."""
    return up_to(draw, BROKERS), up_to(draw, CUSTOMERS), one_of(draw, PURPOSES)


def change(draw: Draw, account: int) -> Row:
    """Always a new broker, and at times more."""
    broker, *others = details(draw)
    return "ACCOUNT", account, "", broker, *(each if draw() < 0.3 else "" for each in others)


def trade(draw: Draw, account: int, number: int, time: datetime) -> Row:
    status = "CMPT" if draw() < 0.7 else one_of(draw, [*STATUSES])
    quantity, bid = 10 * up_to(draw, 80), 500 + up_to(draw, 20_000)
    price = bid - 50 + up_to(draw, 100)
    amounts = price, up_to(draw, 2000), price * quantity // 400, price * quantity // 1000
    return (
        *(number, time, status, one_of(draw, [*TYPES]), int(draw() < 0.8)),
        *(symbol(up_to(draw, SECURITIES)), quantity, dollars(bid), account, one_of(draw, NAMES)),
        *(dollars(each) if status == "CMPT" else "" for each in amounts),
    )


def feed(draw: Draw, options: argparse.Namespace) -> Iterator[Row]:
    active = max(options.accounts // 10, 1)
    opening = START + timedelta(days=options.batch - 1)
    for n in range(options.lines):
        if n % SPELL == 0:
            before = int(draw() * (options.accounts - active + 1))
        account = before + up_to(draw, min(BUSY_ACCOUNTS, active) if draw() < 0.5 else active)
        if draw() * 100 < options.changes:
            yield change(draw, account)
        else:
            time = opening + timedelta(seconds=n // 100)
            yield trade(draw, account, options.batch * BATCH_IDS + n, time)


def write(rows: Iterable[Row]) -> None:
    sys.stdout.buffer.writelines(f"{'|'.join(map(str, row))}\n".encode() for row in rows)


def write_tables(draw: Draw, accounts: int) -> None:
    tables: dict[str, Iterable[Row]] = {
        "status_type": STATUSES.items(),
        "trade_type": TYPES.items(),
        "dim_security": ((symbol(n), n, up_to(draw, 200)) for n in range(1, SECURITIES + 1)),
        "dim_account": ((n, 100_000 + n, *details(draw)) for n in range(1, accounts + 1)),
    }
    for name, rows in tables.items():
        write([[f"COPY {name} FROM STDIN (DELIMITER '|');"]])
        write(rows)
        write([["\\."], [f"ANALYZE {name};"]])


def count(text: str) -> int:
    if not 1 <= int(text) < BATCH_IDS:
        raise ValueError
    return int(text)


def percentage(text: str) -> float:
    if not 0 <= float(text) <= 100:
        raise ValueError
    return float(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("what", choices=("tables", "feed"))
    parser.add_argument("--accounts", type=count, default=10_000, help="the same for both")
    parser.add_argument("--batch", type=count, default=1, help="no two batches share a trade")
    parser.add_argument("--lines", type=count, default=20_000, help="in the batch")
    parser.add_argument(
        "--changes", type=percentage, default=10, help="the percentage that change an account"
    )
    parser.add_argument("--seed", type=int, default=1, help="for other data")
    options = parser.parse_args()

    draw = random.Random(f"{options.seed} {options.what} {options.batch}").random
    if options.what == "tables":
        write_tables(draw, options.accounts)
    else:
        write(feed(draw, options))


if __name__ == "__main__":
    main()
