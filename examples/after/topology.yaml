# A report that is refreshed after a load. `total` runs once `load` has stored all that is new, and
# not otherwise. Add a file to inbox/ and run again; or use `etlctl start`.
name: after

sources:
  inbox:
    file: inbox/*.csv
    every: 5s
  total:
    after: [load]
    run: [sh, -c, 'echo "$(wc -l < out/sales.jsonl) sales"']

sinks:
  load:
    from: inbox
    file: out/sales.jsonl
  report:
    from: total
    file: out/report.txt
