# An order and its payment have the same key, and become one record. Order 2 waits for an hour:
# see `etlctl state get paid`. Add its payment and run again, or give up with `etlctl run --final`.
name: join

sources:
  orders:
    file: orders.jsonl
    key: id
  payments:
    file: payments.jsonl
    key: order

processors:
  paid:
    from: [orders, payments]
    join: {within: 1h}

sinks:
  store:
    from: paid
    file: out/paid.jsonl
  remind:
    from: paid.unmatched
    file: out/unpaid.jsonl

tests:
  paid:
    inputs:
      orders: [{id: 1}, {id: 2}]
      payments: [{order: 2}]
    expect: [{orders: {id: 2}, payments: {order: 2}}]
    outputs:
      unmatched: [{orders: {id: 1}}]
