# shellcheck shell=bash
# Source this file after root.sh. It runs the root's own systemd, in namespaces and a control group
# of its own, with no network but loopback and no way to change the kernel's settings.

# Is process 1 of the new namespaces, inside the root.
become_systemd() {
    mount --bind -o ro /proc/sys /proc/sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs /run
    rm -f /dev/console
    exec setpriv --bounding-set=-sys_boot,-sys_module,-sys_rawio,-sys_time \
        env -i container=other /lib/systemd/systemd --unit=basic.target
}

# All that it starts is ended on exit.
boot() {
    local hierarchy deadline=$((SECONDS + 120))
    hierarchy=$(findmnt --types cgroup2 --noheadings --first-only --output TARGET) || {
        echo "systemd needs version 2 of control groups, which is not mounted here" >&2
        return 1
    }
    cgroup=$hierarchy$(sed -n 's/^0:://p' /proc/self/cgroup)/$(basename "${fresh:?}")
    mkdir "$cgroup"
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        fresh=$fresh downloads=${downloads:?} exec unshare --mount --pid --net --uts --ipc \
            --cgroup --fork --kill-child \
            bash -ec "$(declare -f enter become_systemd); enter root; become_systemd"
    ) </dev/null &
    holder=$!
    trap 'halt; remove_root' EXIT
    until [[ $(in_booted systemctl is-system-running 2>/dev/null) =~ running|degraded ]]; do
        if ! kill -0 "$holder" 2>/dev/null || ((SECONDS > deadline)); then
            echo "systemd did not start in the root" >&2
            return 1
        fi
        sleep 0.2
    done
}

in_booted() {
    local init
    init=$(pgrep --parent "$holder" --exact systemd) &&
        nsenter --all --target "$init" env -i HOME=/root LANG=C.UTF-8 \
            PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

halt() {
    kill -KILL "$holder" 2>/dev/null || true
    wait "$holder" 2>/dev/null || true
    while grep -qx 'populated 1' "$cgroup/cgroup.events"; do
        sleep 0.1
    done
    find "$cgroup" -depth -type d -delete
}
