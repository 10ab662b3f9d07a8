# A module sends each record to its main output or to a named one, which other stages read as
# STAGE.OUTPUT.
name: named-outputs

sources:
  orders:
    run: cat orders.jsonl

processors:
  triage:
    from: orders
    run: python3 triage.py
    protocol: json
    outputs: [large]

sinks:
  usual:
    from: triage
    file: out/usual.jsonl
  review:
    from: triage.large
    file: out/review.jsonl
