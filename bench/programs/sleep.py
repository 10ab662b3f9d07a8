"""Usage: sleep.py SECONDS

A module that waits for each record, as one would that asks a server, and answers in upper case.
"""

import sys
import time

seconds = float(sys.argv[1])
for line in sys.stdin:
    time.sleep(seconds)
    print(line.upper(), end="\0", flush=True)
