"""Ten flows in mixed languages, for tests and benchmarks. Their SQL and Pig is in ten/."""

from dataclasses import dataclass, field

from kettle import calculation, condition, declared, fields, group, select, sort, step
from kettle import transformation as chain
from kettle_cases import calculator, keep


@dataclass(frozen=True)
class Flow:
    """`parts` are in order. One that is not in `kettle` is a file in ten/NAME/.

    The results are `tables`, `files` and `sorted_files`. `setup` makes the tables that must be
    there. `by_hand` has, for a part, the shell command that brings it its input when the parts are
    run on their own; a composed flow has `connect`, or matching schemas, in its place.
    """

    name: str
    parts: str
    kettle: dict[str, str] = field(default_factory=dict)
    connect: tuple[str, ...] = ()
    by_hand: dict[str, str] = field(default_factory=dict)
    setup: str = ""
    tables: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    sorted_files: tuple[str, ...] = ()


def read_csv(path, columns, separator=","):
    layout = {"separator": separator, "enclosure": '"', "header": True, "newline_possible": True}
    columns = fields(*declared(columns))
    return step("read", "CsvInput", filename=path, encoding="UTF-8", fields=columns, **layout)


def write_text(path, columns, separator=",", is_csv=True):
    name, extension = path.split(".")
    return step(
        "write",
        "TextFileOutput",
        file={"name": name, "extention": extension},
        separator=separator,
        enclosure='"' if is_csv else None,
        header=is_csv,
        format="UNIX",
        encoding="UTF-8",
        fields=fields(*declared(columns)),
    )


def read_table(name):
    return step("query", "TableInput", connection="shop", sql=f"SELECT * FROM {name}")


def psql(command):
    return f'psql -Xq -v ON_ERROR_STOP=1 "$ETLCTL_DB" -c "{command}"'


# PigStorage's layout: tabs, and no quotes or escapes.
AS_PIG = "(FORMAT csv, DELIMITER E'\\t', QUOTE E'\\b')"


def load_folder(folder, table):
    return f"cat {folder}/part-* | " + psql(f"COPY {table} FROM STDIN {AS_PIG}")


REVIEWS = read_csv("reviews.csv", "id:Integer product_id:Integer stars:Integer author body")
CLICKS = "id:Integer customer_id:Integer product_id:Integer page ms:Integer agent"

LOAD_REVIEWS = chain(
    REVIEWS,
    keep(condition("product_id", "IS NOT NULL")),
    step("load", "TableOutput", connection="shop", table="staged_reviews", truncate=True),
)
SLOW_PAGES = chain(
    step(
        "read",
        "TextFileInput",
        file={"name": "tidy_clicks", "filemask": "part-.*", "type": "CSV"},
        separator="\t",
        format="mixed",
        encoding="UTF-8",
        fields=fields(*declared(CLICKS)),
    ),
    keep(condition("ms", ">", 2000)),
    sort("page"),
    group("page", "COUNT_ANY id", "SUM ms", "MAX ms"),
    write_text("slow_pages.csv", "page a0:Integer:0 a1:Integer:0 a2:Integer:0"),
)
VOID_BY_CATEGORY = chain(
    read_table("order_lines"),
    sort("category"),
    keep(condition("status", "=", "void", "String")),
    group("category", "SUM quantity", "SUM amount"),
    write_text("void.csv", "category a0:Integer:0 a1:Integer:0"),
)
MAILING = chain(
    read_table("profiles"),
    keep(condition("segment", "=", "trade", "String")),
    select("id", "name", "clicks"),
    sort("-clicks", "id"),
    write_text("mailing.csv", "id:Integer:0 name clicks:Integer:0"),
)
CLEAN_RETURNS = chain(
    read_csv("returns.csv", "order_id:Integer reason refund:Integer clerk", ";"),
    step("explain", "IfNull", selectFields=True, fields=fields({"name": "reason", "value": "?"})),
    calculator(
        calculation("fee", "CONSTANT", "250", kind="Integer", remove=True),
        calculation("net", "SUBTRACT", "refund", "fee", kind="Integer"),
    ),
    write_text(
        "clean.txt", "order_id:Integer:0 reason refund:Integer:0 clerk net:Integer:0", "|", False
    ),
)
SCORES = chain(
    REVIEWS,
    sort("product_id"),
    group("product_id", "COUNT_ANY id", "SUM stars"),
    write_text("scores.csv", "product_id:Integer:0 a0:Integer:0 a1:Integer:0"),
)
VALUE_SALES = chain(
    read_table("sales"),
    calculator(calculation("amount", "MULTIPLY", "quantity", "cents", kind="Integer")),
    write_text("valued.txt", "id:Integer:0 status category country amount:Integer:0", "|", False),
)

FLOWS = [
    Flow("spenders", "export.sql spenders.pig", sorted_files=("spenders",)),
    Flow(
        "ratings",
        "load.ktr ratings.sql",
        kettle={"load.ktr": LOAD_REVIEWS},
        setup="""CREATE TABLE staged_reviews
            (id bigint, product_id bigint, stars bigint, author text, body text);""",
        tables=("staged_reviews", "ratings"),
    ),
    Flow(
        "pages",
        "tidy.pig slow.ktr",
        kettle={"slow.ktr": SLOW_PAGES},
        sorted_files=("slow_pages.csv",),
    ),
    Flow(
        "categories",
        "lines.sql void.ktr",
        kettle={"void.ktr": VOID_BY_CATEGORY},
        connect=("order_lines=order_lines:pipeline",),
        sorted_files=("void.csv",),
    ),
    Flow(
        "visitors",
        "visits.pig profiles.sql mailing.ktr",
        kettle={"mailing.ktr": MAILING},
        connect=("visits=visit_counts:checkpoint",),
        by_hand={"profiles.sql": load_folder("visits", "visit_counts")},
        setup="CREATE TABLE visit_counts (customer_id integer, clicks bigint, ms bigint);",
        files=("visits",),
        sorted_files=("mailing.csv",),
    ),
    Flow(
        "backlog",
        "open.sql largest.pig",
        by_hand={"largest.pig": psql(f"COPY open_orders TO STDOUT {AS_PIG}") + " >feed"},
        sorted_files=("largest",),
    ),
    Flow(
        "returns",
        "clean.ktr reasons.pig",
        kettle={"clean.ktr": CLEAN_RETURNS},
        connect=("clean.txt=incoming.txt:control=5m",),
        by_hand={"reasons.pig": "cp clean.txt incoming.txt"},
        files=("reasons",),
    ),
    Flow(
        "interest",
        "views.pig scores.ktr interest.sql",
        kettle={"scores.ktr": SCORES},
        connect=("views=product_views",),
        by_hand={"interest.sql": load_folder("views", "product_views")},
        setup="""CREATE TABLE product_views
            (product_id integer, views bigint, slowest integer, agent text);""",
        tables=("interest",),
    ),
    Flow(
        "closing",
        "sales.sql value.ktr totals.pig ledger.sql",
        kettle={"value.ktr": VALUE_SALES},
        connect=("totals=market_totals",),
        by_hand={"ledger.sql": load_folder("totals", "market_totals")},
        setup="""CREATE TABLE market_totals (country text, category text, amount bigint);
            CREATE TABLE ledger (country text, categories bigint, amount bigint);
            INSERT INTO ledger VALUES ('brought forward', NULL, 1200);""",
        tables=("ledger",),
    ),
    Flow(
        "lapsed",
        "members.sql lapsed.pig",
        connect=("members.csv=members.csv:blocking",),
        sorted_files=("lapsed",),
    ),
]
