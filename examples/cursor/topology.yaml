# The last committed value of a field reaches the next run as ETL_CURSOR, so the source fetches
# only what is new. Each `etlctl run` here gets the next three.
name: cursor

sources:
  events:
    run: seq -f '{"id":%.0f}' $((ETL_CURSOR + 1)) $((ETL_CURSOR + 3))
    cursor: id
    cursor_start: 100
    every: 10s

sinks:
  store:
    from: events
    file: out/events.jsonl
