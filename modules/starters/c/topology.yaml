# Every line of words.jsonl goes through the module once. Add a line and run again: only that line
# is processed. The options are in etl-topology(5).
name: starter

sources:
  words:
    file: words.jsonl

processors:
  measure:
    from: words
    # Builds the module when its source has changed. The rename keeps workers from running a
    # program that another is still writing.
    run: |
      if [ ! -x measure ] || [ measure.c -nt measure ]; then
        cc -O2 -Wall -o measure.$$ measure.c && mv measure.$$ measure || exit 126
      fi
      exec ./measure

sinks:
  lengths:
    from: measure
    file: out/lengths.jsonl

tests:
  measure:
    - name: counts the letters
      input:
        - {word: hello}
      expect:
        - {word: hello, length: 5}
    - name: drops an empty word
      input:
        - {word: ""}
      expect: []
