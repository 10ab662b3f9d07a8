"""Does what a Markdown page tells its reader to do, and compares what is printed.

A fenced block whose first comment is `# NAME` or `-- NAME` is that file, or if it is a `diff`, a
change to it. A `console` block has commands after `$ `, each with its output. There a line `...`
stands for any lines, and what differs from run to run is not compared.
"""

import re
import subprocess
import time

from harness import PATIENCE, ROOT, brokers

FOLDER = "/home/you/{name}"
BROKERS = "localhost:9092"

# These may be early for the stages, and do no harm when repeated.
ONLY_LOOKS = ("cut ", "grep ", "tail ", "wc ", "etlctl dlq list", "etlctl status")

VARYING = {
    "time": r"\d{4}-\d\d-\d\dT[\d:.]+Z",
    "duration": r"(?<= for )(\d[\d.]*(ms|s|m))+",
    "process": r"(?<=process )\d+",
    "share": r"\d+%",
    "backlog": r"\d+(?= records wait)",
    "host": r'(?<=")[^"]+-[0-9a-f]{8}(?=")',
}

# That a command has to wait for something is a matter of timing too.
WAITING = r"(?m)^\S+ INFO  waiting for .*\n"


def steady(text):
    text = re.sub(WAITING, "", text)
    for name, pattern in VARYING.items():
        text = re.sub(pattern, f"<{name}>", text)
    return text.rstrip("\n") + "\n"


def matches(shown, printed):
    lines = steady(shown).splitlines(keepends=True)
    pattern = "".join(r"(.*\n)*" if line == "...\n" else re.escape(line) for line in lines)
    return re.fullmatch(pattern, steady(printed)) is not None


class Reader:
    """The page's topology runs under the project's name, and on the tests' broker."""

    def __init__(self, project, name):
        self.project = project
        self.name = name

    def ours(self, text):
        text = text.replace(f"name: {self.name}\n", f"name: {self.project.name}\n")
        return text.replace(BROKERS, brokers()) if BROKERS in text else text

    def as_shown(self, text):
        text = text.replace(str(self.project.dir), FOLDER.format(name=self.name))
        return text.replace(self.project.name, self.name)

    def save(self, name, text):
        (self.project.dir / name).write_text(self.ours(text))

    def edit(self, name, diff):
        lines = self.ours(diff).splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] in s) for s in (" -", " +"))
        text = (self.project.dir / name).read_text()
        assert text.count(old) == 1, f"{name} does not have this once:\n{old}"
        self.save(name, text.replace(old, new))

    def type(self, command, shown):
        deadline = time.monotonic() + PATIENCE
        while True:
            result = subprocess.run(
                command,
                shell=True,
                cwd=self.project.dir,
                env=self.project.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=PATIENCE,
                check=False,
            )
            printed = self.as_shown(result.stdout)
            if result.returncode == 0 and matches(shown, printed):
                return
            assert command.startswith(ONLY_LOOKS) and time.monotonic() < deadline, (
                f"$ {command}\nexited {result.returncode} with:\n{printed}\nand not:\n{shown}"
            )
            time.sleep(0.05)


def follow(project, page):
    """Gives the commands that were run."""
    text = (ROOT / page).read_text()
    named = re.search(r"^name: (\w+)$", text, re.M)
    reader = Reader(project, named[1] if named else project.name)
    commands = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M):
        file = re.match(r"(?:#!.*\n)?(?:#|--) (\S+)\n", block)
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                reader.type(command, shown)
                commands.append(command)
        elif language == "diff":
            reader.edit(file[1], block[file.end() :])
        elif file:
            reader.save(file[1], block)
    return commands
