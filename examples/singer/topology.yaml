# A Singer tap and a Singer target. These two are small enough to read; packages from PyPI run the
# same way. The tap's state comes back to it, so each `etlctl run` brings the next orders.
name: singer

sources:
  shop:
    run: python3 tap.py
    protocol: singer

sinks:
  orders:
    from: shop.orders
    file: out/orders.jsonl
  everything:
    from: shop
    run: python3 target.py
    protocol: singer
