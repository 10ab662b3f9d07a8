# A module gets etlctl's environment, then `env_file`, then `env`. Try `GREETING=Howdy etlctl
# run`.
name: environment

sources:
  greet:
    run: echo "$WORD, $AUDIENCE, from $ETL_STAGE"
    env_file: settings.env
    env:
      WORD: ${GREETING:-Hello}

sinks:
  store:
    from: greet
    file: out/greetings.txt
