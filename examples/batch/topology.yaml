# A sink gets batches of up to `records`, and waits up to `wait` for one to fill. This one notes
# their sizes.
name: batch

sources:
  numbers:
    run: seq 250

sinks:
  load:
    from: numbers
    pipe: mkdir -p out && wc -l >> out/sizes.txt
    batch: {records: 100, wait: 1s}
