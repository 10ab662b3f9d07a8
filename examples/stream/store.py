import os
import sys

os.makedirs("out", exist_ok=True)
with open("out/words.txt", "a") as file:
    for line in sys.stdin:
        if line != "\0\n":
            file.write(line)
            continue
        # The acknowledgement is taken at its word, so the batch must be on disk first.
        file.flush()
        os.fsync(file.fileno())
        print(end="\x06", flush=True)
