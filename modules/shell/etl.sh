# shellcheck shell=sh
# Turns a function into an etlctl module. Copy this file beside yours; see etl-module(7).
#
#     . ./etl.sh
#     shout() { printf '%s\n' "$1" | tr a-z A-Z; }
#     etl_processor shout "$@"
#
# Outside etlctl, the module reads the files that it is given, or stdin, and prints plain lines.
# Names that begin with etl_ are this file's. Records are text: a shell cannot hold a NUL.

# etl_processor FUNCTION [FILE...]
# Calls FUNCTION RECORD for each record. Each line that it prints is an output. A status other than
# 0 fails the record, and 75 says that the trouble will pass.
etl_processor() {
    etl_begin processor "$1"
    shift
    if [ "$etl_protocol" != alone ] || [ $# -eq 0 ]; then
        etl_process
        return
    fi
    for etl_file; do
        [ -r "$etl_file" ] || etl_quit 1 "cannot read $etl_file"
        etl_process <"$etl_file"
    done
}

# etl_sink FUNCTION [FILE...]
# Calls FUNCTION for each batch, in a subshell, with the records on its stdin. The batch counts as
# stored if the status is 0. What the function prints goes to the log.
etl_sink() {
    etl_begin sink "$1"
    shift
    if [ "$etl_protocol" = stream ]; then
        while etl_read_batch; do
            printf '%s' "$etl_batch" | etl_call >&2
            etl_check $?
            printf '\006' >&9 || exit
        done
    elif [ "$etl_protocol" = alone ] && [ $# -gt 0 ]; then
        for etl_file; do
            (etl_call) <"$etl_file" >&2
            etl_check $?
        done
    else
        (etl_call) >&2
        etl_check $?
    fi
}

etl_quit() {
    printf 'etl: %s\n' "$2" >&2
    exit "$1"
}

# A bare `return` in the function must not pass on the status of one of our own tests.
etl_call() {
    :
    "$etl_function" "$@"
}

# A function is never called to the left of ||, where `set -e` would have no effect inside it.
etl_check() {
    [ "$1" -eq 0 ] || etl_quit "$1" "$etl_function failed with status $1"
}

# The status 126 blames no record.
etl_begin() {
    etl_function=$2
    case $etl_protocol in
    alone)
        exec 9>&1
        return
        ;;
    stream)
        [ "${ETL_EOM-0a} ${ETL_EOP-00}" = '0a 00' ] ||
            etl_quit 126 "this library needs the usual 'eom' and 'eop'; remove them"
        ;;
    pipe) ;;
    *) etl_quit 126 "this library does not speak '$etl_protocol'; use 'protocol: stream'" ;;
    esac
    [ "${ETL_ROLE:-$1}" = "$1" ] ||
        etl_quit 126 "the module is a $1, but its stage is not; move it to '$1s:'"
}

etl_process() {
    while IFS= read -r etl_record || [ -n "$etl_record" ]; do
        [ -n "$etl_record" ] || [ "$etl_protocol" != alone ] || continue
        if [ "$etl_protocol" = stream ]; then
            etl_call "$etl_record" </dev/null >&9 9>&-
            etl_check $?
            printf '\000' >&9 || exit
        else
            # With no marker after it, a last line that has no end would run into the next.
            etl_lines=$(etl_call "$etl_record" </dev/null 9>&-)
            etl_check $?
            [ -z "$etl_lines" ] || printf '%s\n' "$etl_lines" >&9 || exit
        fi
    done
}

# `read` drops the NUL that ends a batch, and could not tell that line from an empty record. Nothing
# follows a batch until it is acknowledged, so whole blocks can be read instead.
etl_read_batch() {
    etl_batch=
    etl_end=$(printf '\001\n.')
    while etl_block=$(dd bs=65536 count=1 2>/dev/null | tr '\000' '\001' && echo .); do
        [ "$etl_block" != . ] || return 1
        etl_batch=${etl_batch%.}$etl_block
        case $etl_batch in *"$etl_newline$etl_end")
            etl_batch=${etl_batch%"$etl_end"}
            return 0
            ;;
        esac
    done
    etl_quit 126 "cannot read a batch; dd and tr are needed"
}

etl_newline='
'
case ${ETL_PROTOCOL:-source} in
source) etl_protocol=alone ;;
*)
    etl_protocol=$ETL_PROTOCOL
    # Answers go to descriptor 9, so that what the script prints elsewhere goes to the log.
    exec 9>&1 >&2
    ;;
esac
