"""Runs a command on a pseudo-terminal, and keeps what a screen would show of it."""

import codecs
import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios

from harness import ETLCTL, wait_for

TOKEN = re.compile(r"\x1b\[(\??)([\d;]*)([A-Za-z])|[^\x1b]|\x1b(?!(?:\[\??[\d;]*)?\Z)")


class Screen:
    """Knows only the sequences that etlctl has cause to send, and fails on any other."""

    def __init__(self, columns, rows):
        self.columns, self.rows = columns, rows
        self.cells = [[]]  # with the lines that have scrolled away
        self.row = self.column = 0
        self.style = ""
        self.modes = {}
        self.saved = None
        self.wrapped = False
        self.pending = ""

    def feed(self, text):
        text, end = self.pending + text, 0
        while token := TOKEN.match(text, end):
            end = token.end()
            if token[3]:
                self._obey(*token.groups())
            else:
                self._put(token[0])
        self.pending = text[end:]

    def _go(self, row, column):
        self.row, self.column = row, column
        self.cells += [[] for _ in range(row + 1 - len(self.cells))]

    def _put(self, character):
        if character in "\r\n":
            self._go(*((self.row, 0) if character == "\r" else (self.row + 1, self.column)))
            return
        assert character.isprintable(), f"{character!r} was sent to the terminal"
        if self.column == self.columns:
            self.wrapped = True
            self._go(self.row + 1, 0)
        line = self.cells[self.row]
        line += [(" ", "")] * (self.column + 1 - len(line))
        line[self.column] = (character, self.style)
        self.column += 1

    def _obey(self, private, numbers, command):
        if private:
            self.modes[numbers] = command
            if numbers == "1049" and command == "h":
                self.saved = self.cells, self.row, self.column
                self.cells, self.row, self.column = [[]], 0, 0
            elif numbers == "1049":
                self.cells, self.row, self.column = self.saved
        elif command == "m":
            self.style = numbers
        elif command in "HA":
            self._go(int(numbers) - 1 if command == "H" else self.row - int(numbers), 0)
        else:
            assert command in "JK" and not numbers, f"unknown sequence {numbers}{command}"
            del self.cells[self.row][self.column :]
            if command == "J":
                del self.cells[self.row + 1 :]

    def lines(self):
        return ["".join(character for character, _ in line).rstrip() for line in self.cells]

    def text(self):
        return "\n".join(self.lines())

    def style_of(self, word):
        row, line = next((row, line) for row, line in enumerate(self.lines()) if word in line)
        return self.cells[row][line.index(word)][1].split(";")


class Terminal:
    """`args` are etlctl's, unless `program` is given. `env` adds to the project's variables."""

    def __init__(self, project, *args, size=(80, 24), env=None, program=ETLCTL):
        self.master, self.slave = os.openpty()
        self.screen = Screen(*size)
        self.resize(*size)
        self.modes = termios.tcgetattr(self.slave)
        self.raw = ""
        self.decoder = codecs.getincrementaldecoder("utf-8")()
        settings = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **(env or {})}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", program, *args],
            cwd=project.dir,
            env={**project.env, **settings},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.slave)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()
        self.process.wait()

    def resize(self, columns, rows):
        self.screen.columns, self.screen.rows = columns, rows
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys):
        os.write(self.master, keys.encode())

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            text = self.decoder.decode(os.read(self.master, 65536))
            self.raw += text
            self.screen.feed(text)
        return self.screen.text()

    def wait_until(self, condition, what):
        """`condition` is given the screen's text."""
        try:
            return wait_for(lambda: condition(self.read()), what)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen has\n{self.screen.text()}") from None

    def wait(self, pattern):
        return self.wait_until(re.compile(pattern, re.MULTILINE).search, repr(pattern))

    def finish(self):
        """Gives the exit status."""
        self.wait_until(lambda _: self.process.poll() is not None, "the command to end")
        self.read()
        return self.process.returncode

    def is_as_found(self):
        usual = {"1049": "l", "25": "h", "7": "h"}
        return self.screen.modes.items() <= usual.items() and (
            termios.tcgetattr(self.slave) == self.modes
        )


def on_terminal(project, *args, expect=0, **options):
    """Gives the terminal after the command has ended."""
    with Terminal(project, *args, **options) as terminal:
        assert terminal.finish() == expect, terminal.screen.text()
    return terminal
