# shellcheck shell=bash
# Source this file, as root, after scripts/lib/packages.sh. It makes a fresh root of this machine's
# release with debootstrap, from this machine's mirror, and runs commands in it.

downloads=${XDG_CACHE_HOME:-$HOME/.cache}/etlctl/roots
# The ordinary user in the root.
readonly GUEST=guest

need_root() {
    ((EUID == 0)) || exec sudo --preserve-env="$(passed_names | paste -sd,)" "$0" "$@"
}

passed_names() {
    printf '%s\n' {http,https,no}_proxy PIP_INDEX_URL CFLAGS CK_RUN_SUITE CK_RUN_CASE
}

# The lines of sources.list for the distribution's own archives, the release itself first.
archives() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(ORIGIN) $(CODENAME) $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' |
        awk -v release="$1" '$1 ~ /^(Debian|Ubuntu)$/ && $2 ~ "^" release "(-updates|-security)?$" {
            print "deb", $3, $4, $5 }' | sort -u | LC_ALL=C sort -k3,4
}

# The result of debootstrap is kept for a week.
unpack_base() {
    local release mirror base
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    base=$downloads/$release.tar
    [[ $(archives "$release") ]] || refresh_package_lists
    read -r _ mirror _ < <(archives "$release") || {
        echo "apt names no archive of Debian or Ubuntu '$release' on this machine" >&2
        return 1
    }
    if [[ $(find "$base" -mtime -7 2>/dev/null) ]]; then
        tar -x --numeric-owner -f "$base" -C "$fresh"
    else
        echo "Running debootstrap for $release" >&2
        unshare --mount debootstrap --variant=minbase --cache-dir="$downloads/apt" \
            "$release" "$fresh" "$mirror" | tail -n 3
        tar -c --numeric-owner -f "$base.$$" -C "$fresh" .
        mv "$base.$$" "$base"
    fi
    archives "$release" >"$fresh/etc/apt/sources.list"
}

# What it takes to reach the registries from here.
copy_network_settings() {
    local file
    for file in /etc/{resolv.conf,hosts,pip.conf} /usr/local/share/ca-certificates/*.crt; do
        [[ ! -f $file ]] || install -D -m 644 "$file" "$fresh$file"
    done
    apt-config dump | { grep -i '^Acquire::https\?::Proxy' || true; } >"$fresh/etc/apt/apt.conf.d/proxy"
}

# Sets `fresh` to the root's folder, which is deleted on exit unless ETL_KEEP_ROOT is set.
make_root() {
    need_packages debootstrap
    mkdir -p "$downloads"/{apt/partial,maven,pip}
    exec 9>"$downloads/lock"
    flock 9
    fresh=$(mktemp -d "${TMPDIR:-/var/tmp}/etl-root.XXXXXX")
    trap remove_root EXIT
    chmod 755 "$fresh"
    unpack_base
    copy_network_settings
    echo force-unsafe-io >"$fresh/etc/dpkg/dpkg.cfg.d/unsafe-io"
    # The root shares this machine's network, so no package may start a service.
    printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$fresh/usr/sbin/policy-rc.d"
    in_root useradd --create-home --shell /bin/bash "$GUEST"
    mkdir -p "$fresh/home/$GUEST"/{.m2/repository,.cache/pip}
    [[ ! -f ~/.m2/settings.xml ]] || cp ~/.m2/settings.xml "$fresh/home/$GUEST/.m2"
    in_root chown -R "$GUEST:" "/home/$GUEST"
    in_root apt-get -qq update
}

remove_root() {
    if [[ ${ETL_KEEP_ROOT-} ]]; then
        echo "The root is kept in $fresh" >&2
    else
        rm -rf --one-file-system "$fresh"
    fi
}

# Runs in new namespaces. Unlike chroot, pivot_root leaves Chromium able to make its sandbox.
enter() {
    mount --bind "$fresh" "$fresh"
    cd "$fresh" || return
    mount -t proc proc proc
    mount -t sysfs -o ro sysfs sys
    mount -t tmpfs tmpfs dev/shm
    mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts dev/pts
    mount --bind "$downloads/apt" var/cache/apt/archives
    if [[ -d home/$1/.m2 ]]; then
        mount --bind "$downloads/maven" "home/$1/.m2/repository"
        mount --bind "$downloads/pip" "home/$1/.cache/pip"
    fi
    pivot_root . mnt
    hash -r
    umount --lazy /mnt
}

# run_as USER COMMAND...
# Its mounts and processes end with it. The shell stays as process 1, to reap orphans.
run_as() {
    local name settings=(LANG=C.UTF-8)
    for name in $(passed_names); do
        [[ ! ${!name-} ]] || settings+=("$name=${!name}")
    done
    # shellcheck disable=SC2016
    fresh=$fresh downloads=$downloads unshare --mount --pid --fork --kill-child \
        bash -ec "$(declare -f enter)"'
            enter "$1"
            cd "$(getent passwd "$1" | cut -d: -f6)"
            setpriv --reuid="$1" --regid="$1" --init-groups --reset-env env "${@:2}"
            exit' - "$1" "${settings[@]}" "${@:2}"
}

in_root() {
    run_as root DEBIAN_FRONTEND=noninteractive "$@"
}

install_in_root() {
    local output
    echo "Installing in the root: $*" >&2
    output=$(in_root apt-get -qq install -y --no-install-recommends "$@" 2>&1 </dev/null) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}
