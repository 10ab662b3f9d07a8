# A record that makes a module fail becomes a dead letter, with the reason and the module's last
# log lines, and `etlctl run` exits 4. See them with `etlctl dlq list invert`, or send them on
# like any records.
name: dead-letters

sources:
  numbers:
    run: printf '4\n0\n2\n'

processors:
  invert:
    from: numbers
    run: [python3, -c, "import etl; etl.processor(lambda n: 1 / n)"]
    retries: 0

sinks:
  results:
    from: invert
    file: out/results.txt
  failures:
    from: invert.dead
    file: out/failures.jsonl
