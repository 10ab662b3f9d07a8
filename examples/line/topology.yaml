# The simplest protocol: one line out for each line in. An empty line drops the record.
name: line

sources:
  numbers:
    run: seq 6

processors:
  even_squares:
    from: numbers
    protocol: line
    run: while read -r n; do if [ $((n % 2)) = 0 ]; then echo $((n * n)); else echo; fi; done

sinks:
  store:
    from: even_squares
    file: out/squares.txt
