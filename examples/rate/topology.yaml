# `rate` protects a service that a module calls. It holds for all workers together, retries
# included.
name: rate

sources:
  numbers:
    run: seq 11

processors:
  call:
    from: numbers
    protocol: line
    run: while read -r n; do echo "called for $n"; done
    workers: 2
    rate: 10/s

sinks:
  store:
    from: call
    file: out/calls.txt
