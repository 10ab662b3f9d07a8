"""A table of accounts, seeded lookups and updates of it, and what those give one by one."""

import hashlib
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

FRAGMENTS = 10
USED = (0, 2, 4, 6, 8)
# Every value has one width, so that all fragments have one size, and keep it.
FIRST_ID = 1_000_000
FIRST_BROKER = 10_000_000
CHECKSUM = "SELECT md5(string_agg(accounts::text, '' ORDER BY id)) FROM accounts"


class Operation(NamedTuple):
    account: int
    is_update: bool


def columns(account: int, broker: int) -> str:
    """As JSON, without the key."""
    return f'"broker":{broker},"customer":{account + FIRST_ID},"name":"account-{account}"'


def first_broker(account: int) -> int:
    return FIRST_BROKER + account % 1000


@dataclass(frozen=True)
class Table:
    fragment_rows: int

    @property
    def ids(self) -> range:
        return range(FIRST_ID, FIRST_ID + FRAGMENTS * self.fragment_rows)

    def fragment(self, number: int) -> range:
        return self.ids[number * self.fragment_rows : (number + 1) * self.fragment_rows]

    @property
    def definition(self) -> str:
        return f"""
            CREATE TABLE accounts (id bigint, broker bigint, customer bigint, name text);
            INSERT INTO accounts
                SELECT n, {FIRST_BROKER} + n % 1000, n + {FIRST_ID}, 'account-' || n
                FROM generate_series({self.ids[0]}, {self.ids[-1]}) n;
            ALTER TABLE accounts ADD PRIMARY KEY (id);
            VACUUM ANALYZE accounts;"""

    def steady(self, count: int, read_percent: int) -> list[Operation]:
        """Spread evenly over the fragments that are used."""
        chance = random.Random(1)
        accounts = [account for number in USED for account in self.fragment(number)]
        return [
            Operation(account, chance.random() * 100 >= read_percent)
            for account in chance.choices(accounts, k=count)
        ]

    def shifting(self, phase: int) -> Iterator[Operation]:
        """Twice a phase of updates to some busy accounts, and then one of lookups.

        In the second, one operation in 500 goes to the other fragments, one after another.
        """
        chance = random.Random(1)
        for hot in (0, 5):
            busy = self.fragment(hot)[::4]
            cold = [self.fragment(number) for number in range(FRAGMENTS) if number != hot]
            for _ in range(phase):
                yield Operation(chance.choice(busy), chance.random() < 0.99)
            for n in range(phase):
                if n % 500 == 0:
                    account = chance.choice(cold[n * len(cold) // phase])
                    yield Operation(account, chance.random() < 0.5)
                else:
                    yield Operation(chance.choice(busy), False)

    def outcome(self, operations: Sequence[Operation]) -> Iterator[str]:
        """The stage's output, and then the table's CHECKSUM."""
        brokers = {account: first_broker(account) for account in self.ids}
        for n, (account, is_update) in enumerate(operations):
            if is_update:
                brokers[account] = FIRST_BROKER + n
            else:
                yield f'{{"trade":{n},"id":{account},{columns(account, brokers[account])}}}'
        rows = (f"({n},{broker},{n + FIRST_ID},account-{n})" for n, broker in brokers.items())
        yield hashlib.md5("".join(rows).encode()).hexdigest()


def records(operations: Iterable[Operation]) -> Iterator[str]:
    for n, (account, is_update) in enumerate(operations):
        if is_update:
            yield f'{{"update":true,"id":{account},"broker":{FIRST_BROKER + n}}}'
        else:
            yield f'{{"trade":{n},"id":{account}}}'
