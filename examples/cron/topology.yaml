# With `etlctl start` the source runs at 06:30 on weekdays, Paris time, and once to make up for
# times that it missed. `etlctl poll report` runs it now, and so does `etlctl run`.
name: cron

sources:
  report:
    run: echo "report of $(date +%F)"
    cron: 30 6 * * 1-5
    timezone: Europe/Paris

sinks:
  archive:
    from: report
    file: out/reports.txt
