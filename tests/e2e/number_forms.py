"""Numbers and booleans, for expressions.py."""

import json


def _integer(random):
    edge = random.choice((2**15, 2**31, 2**53, 2**62, 10**18))
    return random.choice(
        (
            random.randint(-3, 3),
            random.randint(-100, 100),
            random.randint(0, 100000),
            random.randint(-(10**10), 10**10),
            random.choice((-1, 1)) * edge + random.randint(-1, 1),
            random.choice((-(2**63), 2**63 - 1, random.getrandbits(63))),
        )
    )


def _decimal(random):
    """Never only digits that fit 64 bits, which would be an integer."""

    def digits(most):
        return "".join(random.choices("0123456789", k=random.randint(1, most)))

    return random.choice(("", "", "-")) + random.choice(
        (
            f"{random.randint(0, 3)}.{random.choice(('0', '5', '50', '25', '000', '999'))}",
            f"{random.randint(0, 1)}.{digits(6)}",
            f"{int(digits(2))}.{digits(2)}",
            f"{int(digits(6))}.{digits(4)}",
            f"{int(digits(24))}.{digits(24)}",
            f"{int(digits(4))}e{random.randint(-25, 25)}",
            random.choice(
                ("9223372036854775809", "922337203685477580.8", "1e308", "1.5E+400", "1e-330")
                + ("0.00001", "9999.5", "1.0000000000000000001", "1e23", "0.0", "1e0")
            ),
        )
    )


def _spelled(random):
    odd = ("NaN", "Infinity", "-inf", " 12 ", "+7", "-0", "1.", ".5", "5e-324", "1e", "", "1 2")
    truths = ("t", "No", " on", "of", "o", "TRUE", "0")
    spellings = (_integer(random), _decimal(random), random.random(), random.choice(odd + truths))
    return json.dumps(str(random.choice(spellings)))


def _word(random):
    letters = random.choice(("ab", "abAB _%", "aéЖ日😀\"\\\n'"))
    text = "".join(random.choices(letters, k=random.randint(0, 5)))
    return json.dumps(text, ensure_ascii=random.random() < 0.5)


# Each field's type in PostgreSQL, and what makes its JSON.
FIELDS = {
    "i": ("bigint", _integer),
    "j": ("bigint", _integer),
    "k": ("integer", lambda random: random.randint(-4, 9)),
    "x": ("numeric", _decimal),
    "y": ("numeric", _decimal),
    "p": ("boolean", lambda random: random.choice(("true", "false"))),
    "r": ("boolean", lambda random: random.choice(("true", "false"))),
    "s": ('text COLLATE "C"', _word),
    "u": ('text COLLATE "C"', _word),
    "spelled": ('text COLLATE "C"', _spelled),
}

# Each type's name in PostgreSQL, its leaves that read fields, and its literals. `small` is for
# arguments that PostgreSQL has only as `integer`.
TYPES = {
    "int": ("bigint", ["i", "j", "k::bigint"], ["0", "1", "-1", "2", "7", "1000", "4294967296"]),
    "small": ("integer", ["k"], ["0", "1", "2", "3", "-1", "20"]),
    "num": (
        "numeric",
        ["x", "y"],
        ["0.0", "0.5", "2.0", "-1.50", "0.908", "1e3", "'NaN'::numeric", "'-Infinity'::numeric"],
    ),
    # One that a float can hold: PostgreSQL converts it even beside NULL, which etlctl does not.
    "modest": ("numeric", ["round(x % 1e30, 20)"], ["0.1", "2.0", "'NaN'::numeric"]),
    "float": (
        "float8",
        ["x::float8", "y::float8", "i::float8"],
        [f"'{x}'::float8" for x in ("0", "-0", "0.1", "2", "1e300", "NaN", "Infinity")],
    ),
    "bool": ("boolean", ["p", "r"], ["true", "false", "NULL::boolean"]),
    "text": ('text COLLATE "C"', ["s", "u", "spelled"], ["''", "'a'", "'é日'", "'12'", "'it''s'"]),
}


def _between(operators, *pairs):
    return [f"{{{x}}} {op} {{{y}}}" for op in operators.split() for x, y in map(str.split, pairs)]


def _calls(names, *signatures):
    holes = [", ".join(f"{{{x}}}" for x in signature.split()) for signature in signatures]
    return [f"{name}({arguments})" for name in names.split() for arguments in holes]


_EITHER = "sign ceil ceiling floor round trunc sqrt exp ln log log10"

# The forms that give each type.
FORMS = {
    "int": [
        *_between("+ - * / % & | #", "int int"),
        *_between("<< >>", "int small"),
        *_calls("abs", "int"),
        *_calls("mod", "int int"),
        *(f"{op} {{int}}" for op in "-+~"),
        *(f"{{{name}}}::bigint" for name in ("num", "float", "text")),
        *(f"{{{name}}}::integer::bigint" for name in ("int", "num", "bool")),
        "{int}::smallint::bigint",
        "width_bucket({num}, {num}, {num}, {small})::bigint",
        "width_bucket({float}, {int}, {float}, {small})::bigint",
    ],
    "num": [
        *_between("+ - * / %", "num num", "int num", "num int"),
        *_between("^", "num num", "num small"),
        *_calls(f"abs {_EITHER}", "num"),
        *_calls("round trunc", "num small", "int small"),
        *_calls("mod div log power", "num num"),
        *_calls("div pow", "int num"),
        "- {num}",
        *(f"{{{name}}}::numeric" for name in ("int", "float", "text")),
        "{num}::numeric(8, 2)",
        "{float}::numeric(30)",
        "{num}::real::numeric",
    ],
    "float": [
        *_between("+ - * / ^", "float float", "int float", "float modest"),
        *_calls(_EITHER, "float", "int"),
        *_calls("abs cbrt degrees radians sin cos tan cot asin acos atan", "float"),
        *_calls("sinh cosh tanh asinh acosh atanh", "num"),
        *_calls("atan2 power", "float float", "int small"),
        "- {float}",
        "pi() * {modest}",
        *(f"{{{name}}}::float8" for name in ("int", "num", "text")),
        *(f"{{{name}}}::real::float8" for name in ("int", "num", "float", "text")),
    ],
    "bool": [
        *_between("AND OR", "bool bool"),
        *_between("= <", "int num", "modest float", "float int"),
        "NOT {bool}",
        *(
            f"{{bool}} IS {no}{what}"
            for no in ("", "NOT ")
            for what in ("TRUE", "FALSE", "UNKNOWN")
        ),
        "{text}::boolean",
        "{small}::boolean",
    ],
    "text": [
        "{text}::varchar(2)::text",
        "{num}::real::text",
        "({num}::real * {int}::real)::text",
    ],
}
