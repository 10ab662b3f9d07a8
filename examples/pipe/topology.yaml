# Any Unix filter is a stage. It is started for each batch, so it should treat lines
# independently. grep exits 1 when a batch has no match, which is no failure here.
name: pipe

sources:
  log:
    run: cat app.txt

processors:
  errors:
    from: log
    pipe: grep ERROR
    ok_exit: [0, 1]
  messages:
    from: errors
    pipe: [cut, -d, " ", -f2-]

sinks:
  report:
    from: messages
    file: out/errors.txt
