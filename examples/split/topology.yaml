# Each page of an API holds an array. The split makes a record of each element, with a key of its own.
name: split

sources:
  pages:
    run: cat pages.jsonl

processors:
  items:
    from: pages
    split: result.items
    key: name

sinks:
  store:
    from: items
    file: out/items.jsonl
