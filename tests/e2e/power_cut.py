"""Turns a simulated disk into one that a power cut could have left, by tests/faults/ledger.h.

What was synced stays. Of the rest, each sector, each file's length and each name in a folder is
old or new, by chance. As on Linux, a sync that fails leaves its pages readable but clean, so that
no later sync writes them unless they are written again.
"""

import collections
import os
import shutil

SECTOR = 512
PAGE = 4096
FOLDER = 0

Call = collections.namedtuple("Call", "number pid name fault inode offset size path")


def read_calls(ledger):
    path = ledger / "calls"
    rows = (line.split(" ", 7) for line in path.read_text().splitlines()) if path.exists() else ()
    return [Call(*(int(field) if field.isdigit() else field for field in row)) for row in rows]


class File:
    def __init__(self):
        self.durable = b""
        self.dirty = {}  # who wrote each page
        self.dropped = set()

    def write(self, call):
        for page in range(call.offset // PAGE, (call.offset + call.size - 1) // PAGE + 1):
            self.dirty[page] = call.pid
            self.dropped.discard(page)

    def fail_to_sync(self, call):
        """Another process's pages are spared, because its own sync would fail too."""
        self.dropped |= {page for page, pid in self.dirty.items() if pid == call.pid}

    def blend(self, cached, length, is_written):
        old = self.durable.ljust(length, b"\0")
        return b"".join(
            cached[at : at + SECTOR].ljust(SECTOR, b"\0")
            if at < len(cached) and at // PAGE not in self.dropped and is_written()
            else old[at : at + SECTOR].ljust(SECTOR, b"\0")
            for at in range(0, length, SECTOR)
        )[:length]

    def sync(self, cached):
        self.durable = self.blend(cached, len(cached), lambda: True)
        self.dirty.clear()


class PowerCut:
    """`survival` is the chance that something unsynced has reached the disk all the same."""

    def __init__(self, ledger, chance, survival):
        self.ledger = ledger
        self.chance = chance
        self.survival = survival
        self.files = collections.defaultdict(File)
        self.folders = {}
        for call in read_calls(ledger):
            self.replay(call)

    def survives(self):
        return self.chance.random() < self.survival

    def replay(self, call):
        if call.name == "write" and call.fault in ("-", "short"):
            self.files[call.inode].write(call)
        elif call.name == "sync" and call.fault in ("eio", "enospc"):
            self.files[call.inode].fail_to_sync(call)
        elif call.name == "sync" and call.fault == "-":
            self.files[call.inode].sync((self.ledger / f"synced.{call.number}").read_bytes())
        elif call.name == "sync-folder" and call.fault == "-":
            lines = (self.ledger / f"synced.{call.number}").read_text().splitlines()
            rows = (line.split(" ", 1) for line in lines)
            self.folders[call.path] = {name: int(inode) for inode, name in rows}

    def strike(self, root):
        for path in root.rglob("*"):
            if path.is_file() and not self.kept(path.stat().st_ino).exists():
                os.link(path, self.kept(path.stat().st_ino))
        for path in self.ledger.glob("kept.*"):
            self.strike_file(path)
        self.strike_folder(root)

    def kept(self, inode):
        return self.ledger / f"kept.{inode}"

    def strike_file(self, path):
        file = self.files[path.stat().st_ino]
        cached = path.read_bytes()
        length = len(file.durable)
        if self.survives():
            torn = range(length - length % SECTOR + SECTOR, len(cached), SECTOR)
            length = self.chance.choice(torn) if torn and not self.survives() else len(cached)
        left = file.blend(cached, length, self.survives)
        if left != cached:
            path.write_bytes(left)

    def strike_folder(self, folder):
        old = self.folders.get(str(folder), {})
        new = {
            path.name: FOLDER if path.is_dir() else path.stat().st_ino
            for path in folder.iterdir()
            if path.is_dir() or path.is_file()
        }
        for name in sorted((old.keys() | new.keys()) - {".", ".."}):
            path = folder / name
            if old.get(name) != new.get(name) and not self.survives():
                self.restore(path, old.get(name))
            if path.is_dir():
                self.strike_folder(path)

    def restore(self, path, inode):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if inode == FOLDER:
            path.mkdir()
        elif inode is not None:
            os.link(self.kept(inode), path)
