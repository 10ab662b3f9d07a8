"""The built-in processor `split`."""

from kit import chain


def test_elements_keep_their_bytes_and_other_records_are_explained(local):
    good = '{"id": 1, "a": {"b": [ {"x":  1.50}, "t\\u00e9", null, [1, 2], 12345678901234567890 ]}}'
    quiet = ['{"id": 2, "a": {"b": []}}', '{"id": 3, "a": {"b": null}}']
    bad = ['{"id": 4}', '{"id": 5, "a": {"b": "[1]"}}', '{"id": 6, "a": {"b": {"c": 1}}}']
    chain(local, [good, *quiet, *bad], "split: a.b", "key: id", command=None)
    work = local.run(expect=4)["work"]
    assert (work["in"], work["out"], work["dropped"], work["dead"]) == (6, 5, 2, 3)
    assert local.lines("out.txt") == [
        '{"x":  1.50}',
        '"t\\u00e9"',
        "null",
        "[1, 2]",
        "12345678901234567890",
    ]
    assert local.keys("work") == ["1"] * 5
    assert [letter["reason"].split(";")[0] for letter in local.dead("work")] == [
        "the record has no field 'a.b' to split",
        "the field 'a.b' is a string, not an array",
        "the field 'a.b' is an object, not an array",
    ]


def test_a_record_that_is_an_array(local):
    local.topology(r"""
        sources:
          feed: {run: "true"}
        processors:
          work: {from: feed, split: ., key: id}
        tests:
          work:
            input: ["[{\"id\":\n 1}, {}, {\"id\": 2}]", "7", "[1,"]
            expect: [{id: 1}, {id: 2}]
            dead: [{}, "7", "[1,"]
        """)
    local.etl("test")
