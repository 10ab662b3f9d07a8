# Four copies of a slow module share the records. The output keeps the order of the input.
name: workers

sources:
  numbers:
    run: seq 20

processors:
  slow:
    from: numbers
    protocol: line
    run: while read -r n; do sleep 0.1; echo "$n by worker $ETL_WORKER"; done
    workers: 4

sinks:
  store:
    from: slow
    file: out/done.txt
