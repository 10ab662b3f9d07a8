"""`make install` of this build. `make check-install` does the same from nothing, at length."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

from harness import BUILD, PATIENCE, ROOT

MODULES = {
    "python": "python3 -c 'import etl; etl.processor(lambda n: n + 1)'",
    "node": "node -e 'require(\"etlctl\").processor((n) => n + 1)'",
    "php": 'php -r \'require getenv("ETL_MODULES") . "/php/etl.php";'
    " Etl\\processor(fn ($n) => $n + 1);'",
    "shell": '. "$ETL_MODULES/shell/etl.sh"; add() { echo $(($1 + 1)); }; etl_processor add',
}


def make(*args):
    subprocess.run(["make", "-sC", BUILD, *args], check=True)


def test_installed_etlctl_needs_no_checkout(local):
    stage = local.dir / "a stage"
    make("install", f"DESTDIR={stage}")
    [program] = stage.rglob("bin/etlctl")
    assert list(program.parent.iterdir()) == [program]

    def etlctl(*args):
        return subprocess.check_output(
            [program, *args], cwd=local.dir, env=local.env, text=True, timeout=PATIENCE
        )

    paths = dict(line.split(maxsplit=1) for line in etlctl("paths").splitlines())
    assert all(Path(path).is_relative_to(stage) for path in paths.values())
    assert Path(paths["schema"]).read_text() == etlctl("schema")
    assert Path(paths["modules"], "c/etl.h").exists()
    assert Path(paths["topologies"], "papers/describe.pl").stat().st_mode & 0o777 == 0o755

    stages = {"where": {"from": "n", "pipe": 'cat >/dev/null; echo "$ETL_MODULES"'}}
    stages |= {name: {"from": "n", "run": command} for name, command in MODULES.items()}
    stages["python"]["env"] = {"PYTHONPATH": "lib", "PYTHONDONTWRITEBYTECODE": ""}
    local.topology("sources: {n: {run: echo 1}}\n", f"processors: {json.dumps(stages)}\n")
    etlctl("run")
    assert local.tail("where") == [paths["modules"]]
    assert [local.tail(name) for name in MODULES] == [["2"]] * len(MODULES)

    mine = local.write(Path(paths["examples"], "mine.txt"), "")
    make("uninstall", f"DESTDIR={stage}")
    assert [path for path in stage.rglob("*") if path.is_symlink() or path.is_file()] == [mine]


def test_library_hides_no_package_of_its_name(local):
    local.write("bare/etl/job.py", "print('bare')")
    local.write("home/site/etl/__init__.py", "")
    local.write("home/site/etl/__main__.py", "print('installed')")
    local.write("installed.sh", "PYTHONPATH=$PYTHONPATH:home/site exec python3 -m etl")
    local.topology("""
        sources:
          bare: {run: python3 -m etl.job, dir: bare}
          installed: {run: sh installed.sh}
        """)
    local.run()
    assert local.tail("bare") + local.tail("installed") == ["bare", "installed"]


def test_packages_have_the_version_of_etlctl():
    version = re.search(r"AC_INIT\(\[etlctl\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[1]
    python = tomllib.loads((ROOT / "modules/python/pyproject.toml").read_text())["project"]
    node = json.loads((ROOT / "modules/javascript/package.json").read_text())
    assert python["version"] == node["version"] == version


def test_the_tarball_has_every_source_file(tmp_path):
    make("distdir", f"distdir={tmp_path}/dist", f"top_distdir={tmp_path}/dist")
    sources = [path.relative_to(ROOT) for path in (ROOT / "src").rglob("*.[ch]")]
    assert sources and not [path for path in sources if not (tmp_path / "dist" / path).exists()]
