# shellcheck shell=bash
# Source this file. The scripts beside it change the system, so they run only in a fresh root.

set -eEuo pipefail
[[ -f /srv/etlctl.deb ]] || {
    echo "$0 is run by 'make check-deb', in a root of its own" >&2
    exit 2
}
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR

step() {
    echo "-- $*"
}

# same WANTED GOT
same() {
    [[ $1 == "$2" ]] && return
    printf 'line %s: expected\n%s\nbut got\n%s\n' "${BASH_LINENO[0]}" "$1" "$2" >&2
    exit 1
}

# exits STATUS COMMAND...
# Leaves all that the command printed in `said`.
exits() {
    local status=0
    said=$("${@:2}" 2>&1) || status=$?
    ((status == $1)) && return
    printf '%s\nline %s: %s exited %s, not %s\n' "$said" "${BASH_LINENO[-2]}" "$2" $status "$1" >&2
    exit 1
}

says() {
    [[ $said == *"$1"* ]] || same "$1" "$said"
}

await() {
    local deadline=$((SECONDS + 120))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || same "$*" "a timeout"
        sleep 0.1
    done
}

# property NAME PROPERTY
property() {
    systemctl show --value --property="$2" "etlctl@$1"
}

has_property() {
    [[ $(property "$1" "$2") == "$3" ]]
}

# puppet_apply STATUS MANIFEST
# The status is 0 for no change, 2 for changes and 4 for failures.
puppet_apply() {
    exits "$1" puppet apply --detailed-exitcodes --show_diff --color=false \
        --modulepath=/srv/modules --execute "$2"
}

# The manifest makes changes once, and then no more.
converges() {
    puppet_apply 2 "$1"
    local first=$said
    puppet_apply 0 "$1"
    said=$first
}
