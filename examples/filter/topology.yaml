# An SQL condition on each record's fields. Those that meet it pass unchanged.
name: filter

sources:
  orders:
    run: cat orders.jsonl

processors:
  wanted:
    from: orders
    filter: price * count > 100 AND customer.country IN ('NO', 'SE')

sinks:
  store:
    from: wanted
    file: out/wanted.jsonl
