# With `protocol: json` a module gets each record with its id and key, and answers with an object.
# It can set keys, and reject a record without exiting. See `etlctl tail domains --json` and
# `etlctl dlq list domains`.
name: json

sources:
  users:
    run: cat users.jsonl
    key: id

processors:
  domains:
    from: users
    protocol: json
    run: python3 domains.py
