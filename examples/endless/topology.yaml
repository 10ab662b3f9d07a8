# Records are published while a source runs, so it may run for ever. Use `etlctl start`, and watch
# with `etlctl tail ticks -f`.
name: endless

sources:
  ticks:
    run: n=0; while echo "tick $((n += 1))"; do sleep 0.2; done

sinks:
  store:
    from: ticks
    file: out/ticks.txt
