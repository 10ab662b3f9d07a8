# Keeps the table `contacts` in step with `customers`. See README.md.
name: sync

sources:
  # Lists the whole table, and then the keys that it no longer has.
  customers:
    postgres:
      url: ${SYNC_FROM}
      query: SELECT id, first_name, last_name, email, joined_at FROM customers
    every: 1m
    key: id
    deletes: true

processors:
  changes:
    from: customers
    key_filter: changed

  contact:
    from: changes
    run: python3 contact.py
    protocol: json

sinks:
  contacts:
    from: contact
    postgres:
      url: ${SYNC_TO:-${SYNC_FROM}}
      table: contacts
      upsert: [id]
      delete_when: _deleted
