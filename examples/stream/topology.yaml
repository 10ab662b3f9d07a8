# The default protocol, for modules that are started once. A processor ends each answer with a NUL
# byte. A sink answers each batch with the byte 0x06.
name: stream

sources:
  sentences:
    run: printf 'to be\nor not\n'

processors:
  words:
    from: sentences
    run: python3 words.py

sinks:
  store:
    from: words
    run: python3 store.py
