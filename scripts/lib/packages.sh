# shellcheck shell=bash
# Source this file. All that it prints goes to stderr.

# need_packages PACKAGE...
# Installs those of the Debian or Ubuntu packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming that the like of these is installed: $*" >&2
        return 0
    fi

    local package output missing=()
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi

    # apt-get waits for another that installs, but not for one that refreshes the lists.
    apt=(flock /var/lib/apt/lists "${apt[@]}")

    echo "Installing packages: ${missing[*]}" >&2
    # One broken source need not stop an install from the others.
    "${apt[@]}" update >&2 || echo "Could not refresh every package list; trying anyway" >&2
    output=$("${apt[@]}" install -y --no-install-recommends "${missing[@]}" 2>&1 </dev/null) || {
        printf '%s\n' "$output" >&2
        echo "Could not install ${missing[*]}; apt-get gives the reason above" >&2
        return 1
    }
}
