"""Finds what a paper is about: its kind, its collision energies and its subjects.

Usage: analyze.py GLOSSARY

Subjects are matched loosely, to survive plurals and typing mistakes. Comparing every phrase of
the glossary with every run of words makes this the slowest stage by far.
"""

import json
import re
import sys
from difflib import SequenceMatcher
from pathlib import Path

# Enough for "squarks" to count as "squark", but not "quark".
LIKENESS = 0.92
ENERGY = re.compile(r"(?<![\d.])((?:\d+(?:\.\d+)?(?:\s*,\s*|\s+and\s+)?){1,6})\s*([GT])eV")
KINDS = {
    "search": r"\bsearch|\blimits?\b",
    "observation": r"\bobservation|\bevidence",
    "performance": r"\bperformance|\bcalibration|\breconstruction",
    "measurement": r"\bmeasure|\bdetermination",
}


def kind(title: str) -> str:
    return next((name for name, sign in KINDS.items() if re.search(sign, title, re.I)), "other")


def energies_in_gev(title: str) -> list[int]:
    """Reads "at 900 GeV", and also "sqrt(s) = 7 and 8 TeV". Masses and momenta do not count."""
    start = re.search(r"sqrt|\bat\b|\bin\b(?= \d)", title)
    found = {
        round(float(number) * (1000 if unit == "T" else 1))
        for numbers, unit in (ENERGY.findall(title, start.end()) if start else [])
        for number in re.findall(r"\d+(?:\.\d+)?", numbers)
    }
    return sorted(found)


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def mentions(words: list[str], phrase: str) -> bool:
    wanted = words_of(phrase)
    matcher = SequenceMatcher(b=" ".join(wanted))
    for start in range(len(words) - len(wanted) + 1):
        matcher.set_seq1(" ".join(words[start : start + len(wanted)]))
        if matcher.ratio() >= LIKENESS:
            return True
    return False


def main() -> None:
    glossary: dict[str, list[str]] = json.loads(Path(sys.argv[1]).read_bytes())
    for line in sys.stdin.buffer:
        paper = json.loads(line)
        words = words_of(f"{paper['title']} {paper['short_title']}")
        result = {
            "id": paper["id"],
            "iri": paper["iri"],
            "kind": kind(paper["title"]),
            "energies_gev": energies_in_gev(paper["title"]),
            "subjects": [
                subject
                for subject, phrases in glossary.items()
                if any(mentions(words, phrase) for phrase in phrases)
            ],
        }
        print(json.dumps(result), end="\n\0", flush=True)


if __name__ == "__main__":
    main()
