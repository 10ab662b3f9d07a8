# shellcheck shell=bash
# Source this file. All that it prints goes to stderr.

apt_as_root() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    # apt-get waits for another that installs, but not for one that refreshes the lists.
    flock /var/lib/apt/lists "${apt[@]}" "$@"
}

# One broken source need not stop an install from the others.
refresh_package_lists() {
    apt_as_root update >&2 || echo "Could not refresh every package list; trying anyway" >&2
}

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

    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi

    echo "Installing packages: ${missing[*]}" >&2
    refresh_package_lists
    output=$(apt_as_root install -y --no-install-recommends "${missing[@]}" 2>&1 </dev/null) || {
        printf '%s\n' "$output" >&2
        echo "Could not install ${missing[*]}; apt-get gives the reason above" >&2
        return 1
    }
}

# need_program PROGRAM FOLDER PACKAGE...
# Puts a program on the PATH by unpacking it into FOLDER from the first of the packages that exists.
# The package is not installed, so no service of it is started.
need_program() {
    local program=$1 folder=$2 try package work
    shift 2
    PATH=$PATH:$folder
    ! command -v "$program" >/dev/null || return 0
    echo "Unpacking $program into $folder" >&2
    mkdir -p "$folder"
    work=$(mktemp -d "$folder/unpack.XXXXXX")
    for try in first second; do
        [[ $try == first ]] || refresh_package_lists
        for package; do
            (cd "$work" && apt-get -qq download "$package" >/dev/null 2>&1) || continue
            dpkg-deb --fsys-tarfile "$work"/*.deb | tar -x -C "$work" "./usr/bin/$program"
            mv "$work/usr/bin/$program" "$folder"
            break 2
        done
    done
    rm -rf "$work"
    command -v "$program" >/dev/null || {
        echo "Could not get $program from the packages $*; put it on the PATH" >&2
        return 1
    }
}

# Installs PostgreSQL's programs. Debian's server package would also make a cluster and start it,
# unless a setting says otherwise; that setting is there only while the package is installed.
need_postgres() {
    local setting=/etc/postgresql-common/createcluster.d/etlctl.conf as_root=(env) status=0
    if compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || command -v initdb >/dev/null; then
        return 0
    fi
    need_packages postgresql-common || return
    [[ -d /etc/postgresql-common ]] || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo 'create_main_cluster = false' | "${as_root[@]}" install -D -m 644 /dev/stdin "$setting"
    need_packages postgresql || status=$?
    "${as_root[@]}" rm "$setting"
    return "$status"
}

# fetch_jars FOLDER GROUP:ARTIFACT:VERSION[:alone]...
# Makes FOLDER, unless it exists, of jars from Maven Central: each with what it needs, or alone.
fetch_jars() (
    jars=$1 draft=$1.draft
    shift
    mkdir -p "${jars%/*}"
    exec 8>"$jars.lock"
    flock 8
    [[ ! -d $jars ]] || exit 0
    command -v mvn >/dev/null || need_packages maven

    echo "Fetching $1 from Maven Central into $jars" >&2
    rm -rf "$draft"
    mkdir "$draft"
    {
        echo "<project><modelVersion>4.0.0</modelVersion><groupId>etlctl</groupId>"
        echo "<artifactId>jars</artifactId><version>0</version><dependencies>"
        for jar; do
            IFS=: read -r group artifact version alone <<<"$jar"
            echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
            echo "<version>$version</version>"
            [[ -z $alone ]] || echo "<exclusions><exclusion><groupId>*</groupId>" \
                "<artifactId>*</artifactId></exclusion></exclusions>"
            echo "</dependency>"
        done
        echo "</dependencies></project>"
    } >"$draft/pom.xml"
    mvn -B -f "$draft/pom.xml" dependency:copy-dependencies -DoutputDirectory="$draft/jars" \
        >"$draft/maven.log" 2>&1 || {
        tail -n 20 "$draft/maven.log" >&2
        echo "Maven could not fetch $1; its log is $draft/maven.log" >&2
        exit 1
    }
    mv "$draft/jars" "$jars"
    rm -rf "$draft"
)
