# With `ordered: false` a slow record holds up only those with its own key. The first one here
# comes out last.
name: unordered

sources:
  waits:
    run: printf '1\n0\n0\n0\n'

processors:
  wait:
    from: waits
    protocol: line
    run: while read -r seconds; do sleep "$seconds"; echo "waited $seconds s"; done
    workers: 2
    ordered: false

sinks:
  store:
    from: wait
    file: out/done.txt
