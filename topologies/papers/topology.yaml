# Keeps an SQLite database of RDF triples in step with a catalog of papers. See README.md.
name: papers

sources:
  # The catalog cannot tell what is new. It gives everything, as one JSON array.
  catalog:
    run: [cat, "${PAPERS_CATALOG:-catalog.json}"]
    every: 1h
    format: json
    key: id

processors:
  fresh:
    from: catalog
    key_filter: changed

  metadata:
    from: fresh
    run: php metadata.php

  # The slow chain.
  analysis:
    from: metadata
    run: python3 analyze.py glossary.json
    workers: 4
  findings:
    from: analysis
    pipe: jq -c -f findings.jq
    key: paper

  # The fast chain, which does not wait for the slow one.
  description:
    from: metadata
    run: perl describe.pl

sinks:
  store:
    from: [findings, description]
    run: [python3, load.py, "${PAPERS_DB:-out/papers.db}"]
    batch: {records: 500, wait: 200ms}
