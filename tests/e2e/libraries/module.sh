#!/bin/sh
# The shell module of test_libraries.py, which says what it must do.
set -eu
# shellcheck source=etl.sh
. ./etl.sh

text() {
    case $1 in
    none) return ;;
    print) cat && echo "a stray print" >&2 ;;
    slow) sleep 0.15 ;;
    twice) echo twice ;;
    later) return 75 ;;
    esac
    printf %s "$1"
    if [ "$1" = fail ]; then
        echo "it went wrong" >&2
        false
        echo "set -e had no effect"
    fi
}

store() {
    cat >batch.txt
    if grep -qx fail batch.txt; then
        echo "it went wrong" >&2
        return 1
    fi
    echo "a stray print"
    echo -- | cat batch.txt - >>stored.txt
}

[ -z "${ETL_STAGE-}" ] || echo starting
if [ "$MODE" = sink ]; then
    etl_sink store "$@"
else
    etl_processor text "$@"
fi
