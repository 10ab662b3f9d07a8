# `etlctl test` runs each case through its stage alone, with fresh state. To experiment, use
# `etlctl try check < readings.jsonl`.
name: tests

sources:
  readings:
    file: readings.jsonl

processors:
  check:
    from: readings
    run: python3 check.py
    protocol: json
    outputs: [alarms]

tests:
  check:
    - name: converts to Celsius
      input:
        - {fahrenheit: 50}
      expect:
        - {celsius: 10}
    - name: raises an alarm too when it boils
      input:
        - {fahrenheit: 212}
      expect:
        - {celsius: 100}
      outputs:
        alarms:
          - {boiling: true}
    - name: rejects what is colder than can be
      input: &impossible
        - {fahrenheit: -500}
      dead: *impossible
