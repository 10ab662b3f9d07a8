"""Input past a stated limit gets a clear refusal. Records and stage counts are tested elsewhere."""

import socket

from kit import from_source, script


def test_json_that_nests_too_deep_is_a_dead_letter(local):
    local.write_lines("data", ['{"a":' * depth + "1" + "}" * depth for depth in (1024, 10**6, 1)])
    from_source(local, "run: cat data, format: json")
    did = local.run(expect=4)["feed"]
    assert (did["out"], did["dead"]) == (2, 1)
    assert "deeper than 1024" in local.dead("feed")[0]["reason"]


def test_a_log_line_is_cut_and_the_next_is_whole(local):
    script(local, 'sys.stderr.write("x" * 10**8 + "\\nnext\\n")')
    from_source(local, "run: python3 module.py")
    long, after = (line.split("] ")[1] for line in local.etl("run").stderr.splitlines())
    assert (long, after) == ("x" * 8192, "next")


def test_a_topology_file_that_is_too_large_is_refused(local):
    local.write("topology.yaml", b"#" * (4 << 20) + b"\nname: t\n")
    assert "4MiB" in local.etl("validate", expect=2).stderr


def test_merge_keys_that_would_copy_without_end_are_refused(local):
    wide = ", ".join(f"k{n}: 1" for n in range(5000))
    local.write("topology.yaml", f"x-a: &a {{{wide}}}\nx-b: [{'{<<: *a}, ' * 5000}]\n")
    assert "more than 500000 entries" in local.etl("validate", expect=2).stderr


def test_clients_that_are_silent_or_garbled_do_not_hold_the_supervisor_up(local, monkeypatch):
    from_source(local, "run: echo 1")
    local.start()
    monkeypatch.chdir(local.dir / ".etl" / local.name)
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as garbled:
        silent.connect("control")
        silent.sendall(b'{"op": "sta')
        garbled.connect("control")
        garbled.sendall(b'{"op": "repair", "stage": "feed"}\n[]\n\xff\n')
        with garbled.makefile("rb") as replies:
            assert b"error" in replies.read()
        assert local.wait_stage("store", out=1)["restarts"] == 0
