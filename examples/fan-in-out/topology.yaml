# A stage may read several others, and several may read one, each at its own pace.
name: fan-in-out

sources:
  north:
    run: printf 'oslo\nriga\n'
  south:
    run: printf 'lima\n'

processors:
  cities:
    from: [north, south]
    pipe: tr a-z A-Z
  initials:
    from: cities
    pipe: cut -c1

sinks:
  names:
    from: cities
    file: out/names.txt
  letters:
    from: initials
    file: out/letters.txt
