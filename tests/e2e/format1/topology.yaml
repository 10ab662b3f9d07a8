# The topology of the state directory in state/, which ./make wrote in format 1.
name: format1
state_dir: state

defaults: {retention: forever, stop_timeout: 100ms}

sources:
  feed:
    run: jq -c "select(.seq > $ETL_CURSOR)" catalog.jsonl
    format: json
    key: id
    cursor: seq
    cursor_start: "0"

processors:
  fresh: {from: feed, key_filter: new, key: group}
  sum:
    from: fresh
    run: exec python3 sum.py
    protocol: json
    state: true
    workers: 2
    in_flight: 1
    ordered: false

sinks:
  store: {from: sum, file: out.txt}
