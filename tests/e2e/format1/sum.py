"""Adds up the ids of each group. Until the file `mended` exists, it fails on three of them."""

import json
import os
import sys
import time

for line in sys.stdin:
    request = json.loads(line)
    number = request["value"]["id"]
    total = (request.get("state") or 0) + number
    answer: dict[str, object] = {"out": [{"text": f"{number} {total}"}], "state": total}
    while number == 9 and not os.path.exists("mended"):
        time.sleep(0.05)
    if number in (3, 4) and not os.path.exists("mended"):
        answer = {"reject": "not yet"}
    print(json.dumps({"id": request["id"], **answer}), flush=True)
