"""Text and times, for expressions.py. function_cases.py has the edge cases."""

import json
from datetime import UTC, datetime, timedelta


def _instant(random):
    month = datetime(random.randint(1950, 2070), random.randint(1, 12), 1, tzinfo=UTC)
    fraction = random.choice((0, 0, 500000, random.randrange(10**6)))
    days = random.choice((-1, 0, random.randrange(28)))
    return json.dumps((month + timedelta(days, random.randrange(86400), fraction)).isoformat())


def _span(random):
    units = random.sample(("years", "mons", "days", "hours", "min", "ms"), random.randint(1, 3))
    amounts = (random.randint(-3, 3), random.randint(0, 40), random.randint(-99, 99) / 8)
    return json.dumps(" ".join(f"{random.choice(amounts)} {unit}" for unit in units))


# As in number_forms.
FIELDS = {"began": ("text", _instant), "ended": ("text", _instant), "span": ("text", _span)}

TYPES = {
    "instant": (
        "timestamptz",
        ["began::timestamptz", "ended::timestamptz"],
        ["timestamptz '2024-02-29 00:00Z'"],
    ),
    "date": ("date", ["began::date", "ended::date"], ["date '2000-01-31'"]),
    "span": ("interval", ["span::interval"], ["interval '1 mon'", "interval '30 days'"]),
    "unit": ("text", [], [f"'{x}'" for x in ["second", "hour", "day", "month", "quarter", "year"]]),
    "zone": ("text", [], ["'Europe/London'", "'America/Santiago'", "'Asia/Kathmandu'"]),
    "like": ("text", [], ["'a%'", "'%a_%b'", "'_'", "'%\\_%'", "'%é%'"]),
}

FORMS = {
    "text": [
        "{text} || {text}",
        "concat({text}, {int}, {bool}, {span})",
        *(f"{name}({{text}}, {{small}})" for name in ["left", "right", "substr", "lpad"]),
        *(f"{name}({{text}}, {{text}})" for name in ["btrim", "ltrim", "rtrim"]),
        *(f"{name}({{text}}, {{text}}, {{text}})" for name in ("replace", "translate")),
        "substr({text}, {small}, {small})",
        "rpad({text}, {small}, {text})",
        "split_part({text}, {text}, {small})",
        "reverse({text})",
        "to_char({instant}, 'IYYY IW Dy DDD YYYY-MM-DD HH12:MI:SS.US AM')",
    ],
    "bool": ["{text} LIKE {like}", "{text} NOT LIKE {like}", "starts_with({text}, {text})"],
    "int": [
        "length({text})::bigint",
        "strpos({text}, {text})::bigint",
        "({date} - {date})::bigint",
    ],
    "num": [
        f"extract({part} FROM {{{x}}})" for part in ("epoch", "day") for x in ("instant", "span")
    ],
    "instant": [
        "{instant} + {span}",
        "{instant} - {span}",
        "date_trunc({unit}, {instant})",
        "date_trunc({unit}, {instant}, {zone})",
        "date_bin('7 min', {instant}, {instant})",
        "({instant} AT TIME ZONE {zone}) AT TIME ZONE {zone}",
    ],
    "date": ["{instant}::date", "{date} + {small}::integer"],
    "span": [
        "{instant} - {instant}",
        "{span} + {span}",
        "- {span}",
        "{span} * {small}",
        "{span} / {small}",
        "age({instant}, {instant})",
    ],
}
