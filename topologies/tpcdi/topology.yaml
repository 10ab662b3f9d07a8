# Loads trades into a warehouse while their accounts change. See README.md.
name: tpcdi

x-warehouse: &warehouse
  url: ${TPCDI_URL}

sources:
  feed:
    file: feed/*.txt
    every: 1s
    partitions: 1 # the lines have no key yet, and must keep their order

processors:
  parse:
    from: feed
    run: python3 parse.py
    protocol: json
    key: account_id # on Kafka, an account's trades and changes stay in one sequence

  # The first lookup, since it takes the changes out of the stream.
  with_account:
    from: parse
    lookup:
      <<: *warehouse
      table: dim_account
      match: {account_id: account_id}
      columns: [sk_account_id, sk_broker_id, sk_customer_id]
      update_when: is_change
      placement: ${TPCDI_PLACEMENT:-auto}
      cache: ${TPCDI_CACHE:-64MiB}
      fragments: ${TPCDI_FRAGMENTS:-10}

  with_security:
    from: with_account
    lookup: {<<: *warehouse, table: dim_security, match: {symbol: symbol}}

  with_status:
    from: with_security
    lookup: {<<: *warehouse, table: status_type, match: {status_id: status_id}, fragments: 1}

  with_type:
    from: with_status
    lookup: {<<: *warehouse, table: trade_type, match: {type_id: type_id}, fragments: 1}

sinks:
  dim_trade:
    from: with_type
    postgres: {<<: *warehouse, table: dim_trade}
