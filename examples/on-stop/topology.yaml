# A stop usually ends a source's run with TERM. With `finish` it waits, for a run that must not be
# cut short. Try `etlctl start`, and Ctrl-C at once; `etlctl tail export` then shows both records.
name: on-stop

sources:
  export:
    run: echo begun; sleep 2; echo finished
    on_stop: finish
