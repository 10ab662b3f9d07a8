"""Puts a project on the simulated disk of tests/faults/preload.c."""

from harness import BUILD

LIBRARY = BUILD / "tests/faults/preload.so"


def mount(project, folder, **settings):
    """Makes `folder` the disk. A setting such as `capacity` becomes FAULTS_CAPACITY."""
    assert LIBRARY.exists(), "run `make test-programs`"
    root = (project.dir / folder).resolve()
    root.mkdir(parents=True, exist_ok=True)
    project.env["LD_PRELOAD"] = str(LIBRARY)
    project.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    for name, value in {"root": root, **settings}.items():
        project.env[f"FAULTS_{name.upper()}"] = str(value)


def unmount(project):
    for name in list(project.env):
        if name == "LD_PRELOAD" or name.startswith("FAULTS_"):
            del project.env[name]
