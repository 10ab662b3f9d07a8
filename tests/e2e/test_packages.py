"""A pipeline gives the very bytes that its programs give in a shell pipeline.

The input has the form and size of what `apt-cache dumpavail` prints. It is generated, since a
machine may have no package lists.
"""

import random
import subprocess

PACKAGES = 60_000

STANZAS_TO_JSON = r"""
    import json, sys

    fields = {}
    for line in sys.stdin:
        line = line.rstrip("\n")
        if not line:
            print(json.dumps(fields, ensure_ascii=False))
            fields = {}
        elif line[0] in " \t":
            fields[name] += "\n" + line[1:]
        else:
            name, _, value = line.partition(":")
            fields[name] = value.strip()
"""

# No output, one or many for each record. In the shell pipeline, tr takes out the ends of answers.
DEPENDENCIES = r"""
    import json, re, sys

    for line in sys.stdin:
        package = json.loads(line)
        for name in re.findall(r"(?:^|, )([^ ,]+)", package.get("Depends", "")):
            edge = {"package": package["Package"], "needs": name, "is": package["Description"]}
            print(json.dumps(edge, ensure_ascii=False))
        print(end="\0", flush=True)
"""

SOURCE = "cat available.txt | python3 stanzas.py"
MODULE = "python3 dependencies.py"
FILTER = "jq -c -f libraries.jq"


def stanzas():
    chance = random.Random(1)
    words = ["library", "tool", "für", "数据", '"quoted"', "back\\slash", "it's", "fast", "(docs)"]
    names = [f"{chance.choice(['lib', 'python3-', ''])}pkg{n}" for n in range(PACKAGES)]
    for name in names:
        needs = [f"{other} (>= 1.0)" for other in chance.sample(names, chance.randrange(5))]
        yield f"Package: {name}\nVersion: 1:{chance.randrange(99)}.0-1\n"
        if needs:
            yield f"Depends: {', '.join(needs)}\n"
        yield f"Description: {' '.join(chance.choices(words, k=6))}\n"
        yield "Tag: role::program,\n use::testing\n"
        yield f"SHA256: {chance.randbytes(32).hex()}\n\n"


def compare_with_shell(project, available):
    """Gives what each stage did."""
    project.env["PYTHONUTF8"] = "1"
    project.write("available.txt", available)
    project.write("stanzas.py", STANZAS_TO_JSON)
    project.write("dependencies.py", DEPENDENCIES)
    project.write("libraries.jq", 'select(.needs | startswith("lib"))')
    project.topology(f"""
        sources:
          packages: {{run: "{SOURCE}", format: json, key: Package}}
        processors:
          edges: {{from: packages, run: "{MODULE}", workers: 2}}
          libraries: {{from: edges, pipe: "{FILTER}"}}
        sinks:
          out: {{from: libraries, file: out.jsonl}}
    """)
    stages = project.run()
    subprocess.run(
        [
            "bash",
            "-o",
            "pipefail",
            "-c",
            rf"{SOURCE} | {MODULE} | tr -d '\0' | {FILTER} >shell.jsonl",
        ],
        cwd=project.dir,
        env=project.env,
        check=True,
    )
    subprocess.run(["cmp", "out.jsonl", "shell.jsonl"], cwd=project.dir, check=True)
    return stages


def test_output_equals_that_of_a_shell_pipeline(project):
    stages = compare_with_shell(project, "".join(stanzas()).encode())
    assert stages["packages"]["out"] == PACKAGES
    assert stages["edges"]["dropped"] > 0
    assert PACKAGES / 2 < stages["out"]["in"] < stages["edges"]["out"]
