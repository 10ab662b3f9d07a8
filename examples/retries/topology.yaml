# The module hangs on one record. It is stopped after `timeout` and started again, the record gets
# one more try, and then `on_error` drops it. The others go through.
name: retries

sources:
  jobs:
    run: printf 'first\nhang\nlast\n'

processors:
  work:
    from: jobs
    protocol: line
    run: while read -r job; do [ "$job" != hang ] || sleep 1000; echo "did $job"; done
    in_flight: 1
    timeout: 2s
    retries: 1
    backoff: {min: 50ms, max: 1s}
    on_error: drop

sinks:
  store:
    from: work
    file: out/done.txt
