"""The scripts in pig/, and their translations to Pig, on Apache Pig. `make check-pig` runs this."""

import os
import shutil

import flows
import pig_scripts
import pytest
from check_pig_tpc import pig  # noqa: F401


@pytest.mark.parametrize("name", pig_scripts.NAMES)
def test_apache_pig_stores_the_same(local, pig, name):  # noqa: F811
    script = pig_scripts.install(local, name)
    pig.run(local.dir / script)
    theirs = pig_scripts.outputs(local)
    if os.environ.get("ETL_TEST_RECORD"):
        pig_scripts.record_of(name).write_text(theirs)
    assert theirs == pig_scripts.record_of(name).read_text()

    shutil.rmtree(local.dir / "out")
    flows.run_text(local, script)
    assert pig_scripts.outputs(local) == theirs

    shutil.rmtree(local.dir / "out")
    pig.run(local.dir / flows.convert(local, script, "pig"))
    assert pig_scripts.outputs(local) == theirs
