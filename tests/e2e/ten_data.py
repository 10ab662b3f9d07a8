"""A shop's tables and files for the ten flows: the same for one seed, and of any size."""

import random
from datetime import date, timedelta

# Names also pass through files that have no quoting, so they lack tabs, bars and line breaks.
NAMES = [
    "Ann",
    "ann",
    "O'Brien",
    'Bob "the Builder"',
    "Smith, Jones; Sons",
    "Zoë Müller",
    "東京商事",
    " padded ",
    "back\\slash",
    "\\N",
    "NULL",
    "100% $HOME ${X}",
    "007",
    None,
]
PROSE = [
    *NAMES,
    "",
    "two\nlines",
    "a\ttab | a bar",
    "Leave it with the neighbour at number 12, and ring twice if the gate is shut.",
    "Arrived late and the box was dented, but what was in it works as it should.",
]
COUNTRIES = ["DE", "FR", "NZ", *["US"] * 5, "GB", "GB", "JP", None]
CATEGORIES = ["tools", "Tools", "toys", "bücher", "home, garden", None]
STATUSES = ["paid", "paid", "open", "void", None]
PAGES = ["/", "/Cart", "/cart", "/checkout", "/search?q=a,b", "/Über uns", "/help", None]
REASONS = ["broken", "Broken", "too late", "didn't fit", '"changed my mind"', None]


def csv_line(row, separator=","):
    """NULL is nothing, and all text is in quotes."""

    def cell(value):
        if isinstance(value, str):
            return '"' + value.replace('"', '""') + '"'
        return "" if value is None else str(value)

    return separator.join(map(cell, row))


def generate(folder, orders, seed=1):
    """Writes TABLE.csv for each table of ten/schema.sql, and the files that flows read."""
    chance = random.Random(seed)
    pick = chance.choice
    customers, products = max(orders // 10, 40), max(orders // 100, 15)

    def number(most):
        return None if chance.random() < 0.06 else chance.randint(1, most)

    def day():
        return date(2025, 1, 1) + timedelta(chance.randrange(365))

    def write(name, count, line, header=None):
        with open(folder / name, "w", encoding="utf-8", newline="") as file:
            file.writelines([f"{header}\n"] if header else [])
            file.writelines(f"{line(i)}\n" for i in range(1, count + 1))

    def customer(i):
        segment = pick(["trade", "retail", "retail", None])
        return csv_line((i, pick(NAMES), pick(COUNTRIES), segment, day(), pick(PROSE)))

    def product(i):
        return csv_line((i, pick(NAMES), pick(CATEGORIES), number(9999), pick(PROSE)))

    # A few orders, clicks and reviews are of customers and products that are gone.
    def keys():
        return number(customers + 2), number(products + 1)

    def order(i):
        return csv_line((i, *keys(), day(), number(9), pick(STATUSES), pick(PROSE)))

    def click(i):
        row = (i, *keys(), pick(PAGES), number(3000), pick(NAMES))
        return "\t".join("" if value is None else str(value) for value in row)

    def review(i):
        return csv_line((i, keys()[1], number(5), pick(NAMES), pick(PROSE)))

    def returned(_):
        return csv_line((number(orders), pick(REASONS), number(9999), pick(NAMES)), ";")

    write("customers.csv", customers, customer)
    write("products.csv", products, product)
    write("orders.csv", orders, order)
    write("clicks.tsv", orders, click)
    write("reviews.csv", orders, review, "id,product_id,stars,author,body")
    write("returns.csv", orders, returned, "order_id;reason;refund;clerk")
