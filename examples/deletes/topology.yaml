# For a source that lists everything, `deletes` reports the keys that have gone. Run it, remove a
# line from catalog.jsonl, and run it again.
name: deletes

sources:
  catalog:
    run: cat catalog.jsonl
    key: id
    deletes: true

processors:
  changes:
    from: catalog
    key_filter: changed

sinks:
  store:
    from: changes
    file: out/changes.jsonl
