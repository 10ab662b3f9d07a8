# A module that holds much memory need not stay up between polls. With `etlctl start`, this one
# has a new process id for each record.
name: idle-stop

sources:
  clock:
    run: date
    every: 1s

processors:
  heavy:
    from: clock
    protocol: line
    run: while read -r _; do echo "process $$"; done
    idle_stop: 200ms

sinks:
  store:
    from: heavy
    file: out/processes.txt
