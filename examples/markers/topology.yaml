# Records can hold newlines if another marker ends them. The first module here makes such records,
# and the second gets each one whole.
name: markers

defaults:
  eom: "\x1e"
  eop: "\x04"

sources:
  sizes:
    run: printf '2\n3\n'

processors:
  lists:
    from: sizes
    run: ./make-list.sh
  counts:
    from: lists
    run: ./count-lines.sh

sinks:
  store:
    from: counts
    file: out/counts.txt
