# The source lists every price on each run. The filter passes only what has changed, time stamps
# aside, and each product at least once a day. Run it twice, change a price, and run it again.
name: key-filter

sources:
  prices:
    run: sed "s/NOW/$(date +%s%N)/" prices.jsonl

processors:
  changes:
    from: prices
    key_filter: {pass: changed, by: product, ignore: [fetched], ttl: 1d}

sinks:
  store:
    from: changes
    file: out/changes.jsonl
