"""The reference pipeline, as it is shipped."""

import contextlib
import json
import shutil
import sqlite3
import subprocess

from harness import ROOT

PAPERS = ROOT / "topologies/papers"
AFTER_FILTER = ("metadata", "analysis", "findings", "description")


def install(project):
    """Gives the shipped catalog."""
    leftovers = shutil.ignore_patterns(".etl", "out")
    shutil.copytree(PAPERS, project.dir, dirs_exist_ok=True, ignore=leftovers)
    text = (PAPERS / "topology.yaml").read_text()
    project.write("topology.yaml", text.replace("name: papers", f"name: {project.name}"))
    for variable in ("PAPERS_CATALOG", "PAPERS_DB"):
        project.env.pop(variable, None)
    return json.loads((PAPERS / "catalog.json").read_text())


def query(project, sql, *values):
    with contextlib.closing(sqlite3.connect(project.dir / "out/papers.db")) as database:
        return database.execute(sql, values).fetchall()


def triples(project):
    return sorted(query(project, "SELECT * FROM triples"), key=repr)


def paper(project, paper_id):
    sql = "SELECT title, kind, gev, subjects, notes FROM papers WHERE id = ?"
    (row,) = query(project, sql, paper_id)
    return row


def assert_passed(stages, listed, passed):
    assert (stages["fresh"]["in"], stages["fresh"]["out"]) == (listed, passed)
    assert [stages[name]["out"] for name in AFTER_FILTER] == [passed] * len(AFTER_FILTER)
    assert stages["store"]["in"] == 2 * passed


def test_only_new_and_edited_papers_pass(project):
    catalog = install(project)
    count = len(catalog)
    assert_passed(project.run(), count, count)
    assert sorted(query(project, "SELECT id FROM papers")) == sorted((p["id"],) for p in catalog)
    first = triples(project)

    assert_passed(project.run(), count, 0)
    assert triples(project) == first

    catalog[0].update(full_title="Search for squarks at 8 TeV", short_title="", supporting_notes=[])
    catalog.append({"id": "new", "full_title": "Pixel alignment"})
    project.write("catalog.json", json.dumps(catalog))
    assert_passed(project.run(), count + 1, 2)
    assert sorted(project.keys("fresh")) == sorted([p["id"] for p in catalog] + ["1"])
    assert paper(project, "1") == (
        "Search for squarks at 8 TeV",
        "search",
        "8000",
        "supersymmetry",
        0,
    )
    assert paper(project, "new") == ("Pixel alignment", "other", None, "detector", 0)
    assert not query(project, "SELECT * FROM triples WHERE paper = '1' AND subject LIKE '%record%'")
    untouched = [row for row in triples(project) if row[0] not in ("1", "new")]
    assert untouched == [row for row in first if row[0] != "1"]


def test_modules_derive_fields(local):
    install(local)
    local.run()
    assert paper(local, "2") == (
        "Measurement of Higgs boson production in the diphoton channel at sqrt(s) = 13 TeV",
        "measurement",
        "13000",
        "Higgs boson, photons",
        1,
    )
    assert paper(local, "3")[2:4] == ("7000, 8000", "top quark, leptons")
    assert paper(local, "4")[0].endswith("at sqrt(s) = 13.6 TeV")
    assert paper(local, "6")[0].endswith("at sqrt(s_NN) = 5.02 TeV")
    assert paper(local, "9")[3] == "resonances, leptons"
    assert paper(local, "11")[2] == "900, 2360"
    assert paper(local, "12")[3] == "Higgs boson, top quark"
    assert query(local, "SELECT paper FROM triples WHERE object = ?", 'Fit to the "tight" region')


def test_a_batch_that_comes_again_changes_nothing(local):
    install(local)
    local.run()
    before = triples(local)
    batch = "".join(f"{line}\n" for line in local.tail("description") + local.tail("findings"))
    loader = subprocess.run(
        ["python3", "load.py", "out/papers.db"],
        input=f"{batch}\0\n".encode(),
        stdout=subprocess.PIPE,
        cwd=local.dir,
        env=local.env,
        check=True,
    )
    assert loader.stdout == b"\x06"
    assert triples(local) == before


def test_another_catalog_with_odd_entries(local):
    install(local)
    title = 'Über "naïve" fits \U0001d70f'
    notes = [{"url": "https://example.org/a b>é"}]
    entries = [
        {"id": "a/b (é)!", "full_title": title, "supporting_notes": notes},
        {"id": "untitled"},
        {"id": 7, "full_title": "Jets"},
    ]
    local.env["PAPERS_CATALOG"] = str(local.write("other.json", json.dumps(entries)))
    local.run(expect=4)
    (letter,) = local.dead("metadata")
    assert letter["key"] == "untitled"
    assert "has no full_title" in letter["stderr"]
    assert paper(local, "a/b (é)!") == (title, "other", None, None, 1)
    assert paper(local, "7") == ("Jets", "other", None, "jets", 0)
    assert query(local, "SELECT DISTINCT subject FROM triples WHERE paper LIKE 'a/b%'") == [
        ("http://example.org/paper/a%2Fb%20%28%C3%A9%29%21",)
    ]
    assert query(local, "SELECT object FROM triples WHERE datatype IS NULL") == [
        ("https://example.org/a%20b%3E%C3%A9",)
    ]
