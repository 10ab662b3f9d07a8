"""Builds Kettle transformations for tests.

A step's options are keywords. A dict is an element with children, a list repeats its element, and
True and False are Y and N.
"""

from itertools import pairwise
from xml.sax.saxutils import escape


def element(tag, content):
    if isinstance(content, list):
        return "".join(element(tag, item) for item in content)
    if isinstance(content, dict):
        inner = "".join(element(name, child) for name, child in content.items())
    elif isinstance(content, bool):
        inner = "Y" if content else "N"
    else:
        inner = "" if content is None else escape(str(content))
    return f"<{tag}>{inner}</{tag}>" + ("\n" if tag in ("step", "hop", "info") else "")


def step(name, kind, **options):
    return {"name": name, "type": kind, **options}


def fields(*entries, **options):
    """An entry is a dict, or just a name."""
    return {"field": [{"name": x} if isinstance(x, str) else x for x in entries], **options}


def declared(text):
    """From words such as id:Integer, name, and day:Date:yyyy-MM-dd."""
    parts = (word.split(":", 2) for word in text.split())
    return [
        {"type": "String", **dict(zip(("name", "type", "format"), x, strict=False))} for x in parts
    ]


def grid(columns, *rows, name="in", **options):
    lines = [{"item": list(row) if isinstance(row, tuple) else [row]} for row in rows]
    return step(
        name, "DataGrid", fields=fields(*declared(columns)), data={"line": lines}, **options
    )


def dummy(name):
    return step(name, "Dummy")


def sort(*keys, name="sort", case_sensitive=True, **options):
    """A key that begins with - is descending."""
    entries = (
        {"name": key.lstrip("-"), "ascending": key[0] != "-", "case_sensitive": case_sensitive}
        for key in keys
    )
    return step(name, "SortRows", fields=fields(*entries), **options)


def select(*names, name="select"):
    return step(name, "SelectValues", fields=fields(*names))


def condition(left, function, value=None, kind="Integer", **options):
    constant = {"name": "constant", "type": kind, "text": value, "isnull": value is None}
    return {"leftvalue": left, "function": function, "value": constant, **options}


def combined(*conditions, **options):
    return {"conditions": {"condition": list(conditions)}, **options}


def calculation(name, calc_type, *operands, kind="None", **options):
    named = dict(zip(("field_a", "field_b", "field_c"), operands, strict=False))
    return {"field_name": name, "calc_type": calc_type, **named, "value_type": kind, **options}


def group(keys, *aggregates, kind="GroupBy", name="group", **options):
    """An aggregate is as in "SUM n", perhaps with its value as a third word."""
    entries = (
        {
            "aggregate": f"a{i}",
            **dict(zip(("type", "subject", "valuefield"), text.split(), strict=False)),
        }
        for i, text in enumerate(aggregates)
    )
    return step(name, kind, group=fields(*keys.split()), fields=fields(*entries), **options)


def transformation(*steps, hops=None, **parts):
    """`hops` has paths such as "a>b>c"; one that begins with ! is disabled. Without it, the steps
    follow each other."""
    paths = [">".join(x["name"] for x in steps)] if hops is None else hops
    order = [
        {"from": source, "to": target, "enabled": path[0] != "!"}
        for path in paths
        for names in [path.lstrip("!").split(">")]
        for source, target in pairwise(names)
    ]
    return element("transformation", {**parts, "order": {"hop": order}, "step": list(steps)})
