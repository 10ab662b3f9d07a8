import time

from harness import wait_for
from kit import append, chain


def passed(project, records, options, source="key: id"):
    chain(project, records, f"key_filter: {options}", source=source, command=None)
    project.run()
    return project.lines("out.txt")


def test_new_passes_the_first_record_of_each_key_for_good(project):
    records = ['{"id":82,"v":1}', '{"id":"82","v":2}', '{"id":83}']
    assert passed(project, records, "new") == [records[0], records[2]]
    append(project, "in.txt", '{"id":82}\n{"id":84}\n')
    did = project.run()["work"]
    assert (did["in"], did["out"], did["dropped"]) == (2, 1, 1)


def test_changed_sees_through_field_order_white_space_and_escapes(project):
    records = [
        '{"id":1,"a":{"x":[1,2],"y":"é/"}}',
        '{ "a": {"y": "\\u00e9\\/", "x": [1, 2]}, "id": 1 }',
        '{"id":1,"a":{"x":[2,1],"y":"é/"}}',
        '{"id":1,"a":{"x":[1,2],"y":"é/"}}',
    ]
    assert passed(project, records, "changed") == [records[0], *records[2:]]


def test_by_and_ignore(project):
    records = ['{"m":{"id":1,"seen":1},"v":1}', '{"m":{"id":1,"seen":2},"v":1}', '{"m":{"id":1}}']
    options = "{pass: changed, by: m.id, ignore: [m.seen]}"
    assert passed(project, records, options, source="") == [records[0], records[2]]


def test_with_no_key_new_compares_whole_records(local):
    assert passed(local, ["a", "b", "a", "c", "b"], "new", source="") == ["a", "b", "c"]


def test_a_record_without_the_by_field_is_a_dead_letter(local):
    chain(local, ["{}", '{"id":1}'], "key_filter: {by: id}", command=None)
    assert local.run(expect=4)["work"]["out"] == 1
    assert "'id'" in local.dead("work")[0]["reason"]


def test_a_key_passes_again_after_its_ttl(project):
    assert passed(project, ['{"id":1}'] * 2, "{ttl: 1s}") == ['{"id":1}']
    done = time.time()
    wait_for(lambda: time.time() > done + 1)
    append(project, "in.txt", '{"id":1}\n' * 2)
    assert project.run()["work"]["out"] == 1
