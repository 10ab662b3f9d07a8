# Each record of each file is read once. Add a file to inbox/ or a line to a file, and run again:
# only what is new comes through. The format follows the extension.
name: files

sources:
  inbox:
    file: inbox/*

sinks:
  all:
    from: inbox
    file: out/all.jsonl
