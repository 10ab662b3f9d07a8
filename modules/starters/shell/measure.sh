#!/bin/sh
# The function gets a record as $1, and each line that it prints is an output. Log to stderr.
set -eu
# shellcheck source=etl.sh
. "$(dirname "$0")/etl.sh"

# A pattern does for plain words. For any JSON, use jq here, or as a `pipe` stage.
measure() {
    case $1 in
    *'"word":'*) ;;
    *) echo "the record has no word" >&2 && return 1 ;;
    esac
    word=${1#*\"word\":*\"}
    word=${word%%\"*}
    if [ -n "$word" ]; then
        printf '{"word":"%s","length":%d}\n' "$word" "${#word}"
    fi
}

etl_processor measure "$@"
