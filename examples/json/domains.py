import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"]}
    domain = request["value"]["email"].partition("@")[2]
    if domain:
        answer["out"] = [{"key": domain, "value": {"user": request["key"]}}]
    else:
        answer["reject"] = "the address has no domain"
    print(json.dumps(answer), flush=True)
