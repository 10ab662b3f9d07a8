# Sales for each shop and minute. A window closes once a record from after its end has come, so
# `etlctl run` gives the first minute and keeps the second open; `etlctl run --final` closes that too.
name: sql

sources:
  sales:
    file: sales.jsonl

processors:
  totals:
    from: sales
    sql: >
      SELECT window_start, shop, count(*) AS sales, sum(price) AS total
      FROM TUMBLE(sales, time, INTERVAL '1 minute')
      GROUP BY window_start, shop
      ORDER BY total DESC

sinks:
  store:
    from: totals
    file: out/totals.jsonl
