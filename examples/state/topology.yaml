# etlctl keeps a state for each key and commits it with the outputs, so totals stay exact through
# crashes and with any number of workers. Run it twice: the totals go on.
name: state

sources:
  payments:
    run: cat payments.jsonl
    key: account

processors:
  balances:
    from: payments
    run: python3 balance.py
    protocol: json
    state: true
    workers: 2

sinks:
  store:
    from: balances
    file: out/balances.jsonl
