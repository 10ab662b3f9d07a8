"""The scripts in pig/, and what Apache Pig 0.18 stores for them.

Each stores into folders under out/. NAME.expected has their lines as real Pig wrote them, which
`ETL_TEST_RECORD=1 make check-pig` records anew. Lines are sorted, save in folders named sorted*.
"""

import shutil
from pathlib import Path

import flows

FOLDER = Path(__file__).parent / "pig"
NAMES = sorted(script.stem for script in FOLDER.glob("*.pig"))


def install(project, name):
    """Copies a script and the data into the project, and gives the name of its file."""
    shutil.copytree(FOLDER / "data", project.dir / "data")
    shutil.copy(FOLDER / f"{name}.pig", project.dir)
    return f"{name}.pig"


def outputs(project):
    text = ""
    for folder in sorted((project.dir / "out").iterdir()):
        lines = flows.stored(project, f"out/{folder.name}")
        text += f"== {folder.name}\n"
        text += "".join(
            f"{line}\n" for line in (lines if folder.name.startswith("sorted") else sorted(lines))
        )
    return text


def record_of(name):
    return FOLDER / f"{name}.expected"
