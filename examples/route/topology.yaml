# Each record goes to the output of the first condition that it meets, or else to `rest`.
name: route

sources:
  events:
    run: cat events.jsonl

processors:
  triage:
    from: events
    route:
      failed: level = 'error'
      slow: ms >= 1000

sinks:
  alarms:
    from: triage.failed
    file: out/alarms.jsonl
  slow:
    from: triage.slow
    file: out/slow.jsonl
  others:
    from: triage.rest
    file: out/others.jsonl
