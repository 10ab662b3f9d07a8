# Nexmark's queries on a generated auction house. See README.md.
name: auctions

x-generator: &generator
  run: >
    exec python3 generate.py "$ETL_STAGE"
    --events "${AUCTIONS_EVENTS:-60000}" --rate "${AUCTIONS_RATE:-1000}"
    --speed "${AUCTIONS_SPEED:-1}" --seed "${AUCTIONS_SEED:-1}"
  cursor: "n"

sources:
  people: {<<: *generator, key: id}
  auctions: {<<: *generator, key: id}
  bids: {<<: *generator, key: auction}

processors:
  nexmark:
    # Straight from the sources: on Kafka a stage in between would mix partitions, and add disorder.
    from: [people, auctions, bids]
    sql:
      lateness: 1s # the most that the generator delays a record
      queries:
        q0: SELECT auction, bidder, price, ts FROM bids

        q1: SELECT auction, bidder, 0.908 * price AS price, ts FROM bids

        q2: SELECT auction, price FROM bids WHERE auction % 123 = 0

        q3: >
          SELECT p.name, p.city, p.state, a.id
          FROM TUMBLE(auctions, ts, INTERVAL '10 seconds') a
          JOIN TUMBLE(people, ts, INTERVAL '10 seconds') p ON a.seller = p.id
          WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')

        q5: >
          WITH counts AS (
            SELECT auction, count(*) AS bids
            FROM HOP(bids, ts, INTERVAL '2 seconds', INTERVAL '10 seconds')
            GROUP BY auction)
          SELECT window_start, auction, bids
          FROM counts
          WHERE bids = (SELECT max(bids) FROM counts)

        q7: >
          SELECT window_start, auction, bidder, price
          FROM TUMBLE(bids, ts, INTERVAL '10 seconds')
          WHERE price = (SELECT max(price) FROM TUMBLE(bids, ts, INTERVAL '10 seconds'))

        q8: >
          SELECT DISTINCT window_start, p.id, p.name
          FROM TUMBLE(people, ts, INTERVAL '10 seconds') p
          JOIN TUMBLE(auctions, ts, INTERVAL '10 seconds') a ON a.seller = p.id

        hottest_category: >
          SELECT window_start, a.category, count(*) AS bids
          FROM TUMBLE(bids, ts, INTERVAL '5 seconds') b
          JOIN TUMBLE(auctions, ts, INTERVAL '5 seconds') a ON b.auction = a.id
          GROUP BY window_start, a.category
          ORDER BY count(*) DESC, a.category
          LIMIT 1

        highest_price: >
          SELECT window_start, a.id AS auction, max(b.price) AS price
          FROM TUMBLE(bids, ts, INTERVAL '5 seconds') b
          JOIN TUMBLE(auctions, ts, INTERVAL '5 seconds') a ON b.auction = a.id
          WHERE b.price > a.reserve
          GROUP BY window_start, a.id

sinks:
  q0: {from: nexmark.q0, file: out/q0.jsonl}
  q1: {from: nexmark.q1, file: out/q1.jsonl}
  q2: {from: nexmark.q2, file: out/q2.jsonl}
  q3: {from: nexmark.q3, file: out/q3.jsonl}
  q5: {from: nexmark.q5, file: out/q5.jsonl}
  q7: {from: nexmark.q7, file: out/q7.jsonl}
  q8: {from: nexmark.q8, file: out/q8.jsonl}
  hottest_category: {from: nexmark.hottest_category, file: out/hottest_category.jsonl}
  highest_price: {from: nexmark.highest_price, file: out/highest_price.jsonl}
