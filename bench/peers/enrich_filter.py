"""The transform as a plain filter, for a shell pipeline."""

import json
import sys

from enrich import enrich


def main() -> None:
    # Given these options, json.dumps() would make an encoder for each record.
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    for line in sys.stdin:
        sys.stdout.write(encode(enrich(json.loads(line))) + "\n")


main()
