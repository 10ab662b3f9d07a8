"""Writes a TPC benchmark into a folder: schema.sql, qNN.sql and TABLE.csv with a header.

The text and the rows come from DuckDB's extensions. scripts/tpc runs this where they are installed.
"""

import importlib.resources
import pathlib
import sys

import duckdb

GENERATORS = {"h": "dbgen", "ds": "dsdgen"}

# These two have the same size at any scale. The rows that go are those that no sale can match.
KEPT = {
    "date_dim": "d_year BETWEEN 1997 AND 2004",
    "time_dim": """t_time_sk IN (SELECT ss_sold_time_sk FROM store_sales
        UNION SELECT ws_sold_time_sk FROM web_sales
        UNION SELECT cs_sold_time_sk FROM catalog_sales)""",
}


def load(suite):
    package = importlib.resources.files(f"duckdb_extension_tpc{suite}")
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    db.load_extension(str(next(pathlib.Path(str(package)).rglob("*.duckdb_extension"))))
    return db


def definition(db, table):
    columns = db.sql(f"DESCRIBE {table}").fetchall()
    lines = ",\n".join(f"    {name} {kind.lower()}" for name, kind, *_ in columns)
    return f"CREATE TABLE {table} (\n{lines}\n);\n"


def main(suite, scale, folder):
    db = load(suite)
    db.execute(f"CALL {GENERATORS[suite]}(sf = {scale})")
    tables = [name for (name,) in db.sql("SHOW TABLES").fetchall()]
    (folder / "schema.sql").write_text("".join(definition(db, table) for table in tables))
    for table in tables:
        rows = db.sql(f"SELECT * FROM {table} WHERE {KEPT.get(table, 'true')}")
        rows.write_csv(str(folder / f"{table}.csv"), header=True)
    for number, text in db.sql(f"SELECT query_nr, query FROM tpc{suite}_queries()").fetchall():
        (folder / f"q{number:02}.sql").write_text(text)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), pathlib.Path(sys.argv[3]))
