"""topologies/sync, as its README prints it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import PATIENCE, ROOT

SYNC = ROOT / "topologies/sync"


def install(project, database):
    """Gives the README's blocks of commands."""
    shutil.copytree(SYNC, project.dir, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".etl"))
    text = (SYNC / "topology.yaml").read_text()
    project.write("topology.yaml", text.replace("name: sync", f"name: {project.name}"))
    project.env.pop("SYNC_TO", None)
    project.env.update(SYNC_FROM=database.url, PGCLIENTENCODING="UTF8")
    project.env["PATH"] += f"{os.pathsep}{Path(database.psql()[0]).parent}"
    return re.findall(r"```sh\n(.*?)```", (SYNC / "README.md").read_text(), re.DOTALL)


def follow(project, commands):
    result = subprocess.run(
        ["sh", "-ec", commands],
        cwd=project.dir,
        env=project.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=3 * PATIENCE,
        check=False,
    )
    assert result.returncode == 0, result.stderr.decode()


def mirror(database):
    return database.sql("SELECT id, name, email, domain FROM contacts ORDER BY id").splitlines()


def test_inserts_updates_and_deletes_reach_the_mirror(project, database):
    fill, change, bring_back = install(project, database)
    soren = "2|Søren Holm|soren@example.com|example.com"
    freight = "3|O'Neill Freight|desk@freight.example|freight.example"
    follow(project, fill)
    assert mirror(database) == ["1|Ines Duarte|ines.duarte@example.org|example.org", soren, freight]
    assert database.count("customers JOIN contacts USING (id, joined_at)") == 3

    ines = "1|Ines Duarte|ines@example.com|example.com"
    mei = "4|Mei Tan|mei@example.net|example.net"
    follow(project, change)
    assert mirror(database) == [ines, freight, mei]
    assert project.stage("contact")["in"] == 3 + 3

    follow(project, bring_back)
    assert mirror(database) == [ines, soren, freight, mei]


def test_the_limits_that_the_readme_names(local, database):
    follow(local, install(local, database)[0])
    before = mirror(database)
    database.sql("UPDATE customers SET email = 'none' WHERE id = 3")
    local.run(expect=4)
    assert "customer 3 has no valid email" in local.dead("contact")[0]["reason"]
    assert mirror(database) == before

    database.sql("UPDATE customers SET email = 'desk@freight.example' WHERE id = 3")
    database.sql("TRUNCATE contacts")
    local.run()
    assert mirror(database) == before[2:]
    local.etl("state", "forget", "changes", "--yes")
    local.run()
    assert mirror(database) == before
