# shellcheck shell=bash
# Installs what is missing: system packages through apt, everything else into one cache folder.
#
# All checkouts share the cache. It lies outside the home folder, and anyone can read it, because some tests
# run a .NET runtime from it as another user.

cache=${CLRLENS_CACHE:-/var/tmp/clrlens-cache-$EUID}

build_packages=(
    gcc g++ cmake ninja-build pkg-config
    libevent-dev libssl-dev zlib1g-dev libminizip-dev libsqlite3-dev libxxhash-dev libedit-dev libcmocka-dev
)
test_packages=(
    clang clang-format clang-tidy shellcheck mypy git tmux util-linux
    python3-pytest python3-pytest-xdist python3-pytest-timeout python3-jsonschema python3-yaml
)

# What `setup` is asked for in a default run of the tests, in the order of need.
# shellcheck disable=SC2034 # scripts/test reads it
test_tools=(
    runtime-{3.1,6,8,9} dotnet-{trace,counters,dump,gcdump,stack} speedscope pprof-format chromium postgres seaweedfs
    azurite oidc-provider prometheus kubernetes-models systemd-analyze ruff web-tools actionlint
)

# The exit status of `setup` for something that this machine has no way to get.
unavailable=4

# Installs those of the Debian packages that are not there yet.
apt_install() {
    if ! have apt-get; then
        say "no apt here, so install your system's equivalents of these if the next step fails: $*"
        return
    fi
    local installed package missing=() as_root=()
    installed=$(dpkg-query -W -f '<${db:Status-Status} ${Package}>' "$@" 2>/dev/null || true)
    for package; do
        [[ $installed == *"<installed $package>"* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        have sudo || die "packages are missing, and so is sudo" "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    "${apt[@]}" update >&2 || say "cannot refresh the package lists; trying with the old ones"
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# The sanitizers' and libFuzzer's libraries. Some distributions ship them inside clang, others apart from it.
install_clang_runtime() {
    compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*" >/dev/null ||
        apt_install "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
}

open_cache() {
    [[ -d $cache ]] || (umask 022 && mkdir -p "$cache")
    # Programs are run from it, so in a folder as public as /var/tmp it has to be our own.
    [[ -n ${CLRLENS_CACHE-} || (-O $cache && ! -L $cache) ]] ||
        die "$cache is not yours" "set CLRLENS_CACHE to another folder"
}

# cached NAME INSTALLER [ARG...]: calls `INSTALLER $cache/NAME ARG...`, unless that has succeeded before.
# A second run waits for the first, and an interrupted installation starts afresh.
cached() {
    local folder=$cache/$1 installer=$2
    shift 2
    open_cache
    [[ ! -e $folder/.complete ]] || return 0
    (
        umask 022
        flock 9
        [[ ! -e $folder/.complete ]] || exit 0
        say "installing $folder"
        rm -rf "$folder"
        "$installer" "$folder" "$@" 9>&-
        touch "$folder/.complete"
    ) 9>"$folder.lock"
}

needs() {
    have "$1" && return
    printf 'error: %s needs %s, which is not on PATH\n' "$2" "$1" >&2
    exit "$unavailable"
}

from_conda() {
    needs micromamba "installing $2"
    quietly micromamba create -y -q -p "$1" --override-channels -c conda-forge "$2"
}

from_nuget() {
    use_sdk 8
    quietly dotnet tool install "$2" --version "$3" --tool-path "$1"
}

from_npm() {
    have npm || apt_install nodejs npm
    needs npm "installing ${*:2}"
    mkdir "$1"
    quietly npm install --prefix "$1" --no-audit --no-fund --ignore-scripts "${@:2}"
}

# Prints the major version of the newest SDK on PATH, or 0.
sdk_version() {
    local newest=
    ! have dotnet || newest=$(dotnet --list-sdks | tail -n 1)
    echo $((${newest%%.*} + 0))
}

# use_sdk VERSION: leaves a .NET SDK of at least that version on PATH: the one that was there, or conda-forge's.
use_sdk() {
    (($(sdk_version) < $1)) || return 0
    cached sdk-10 from_conda dotnet=10
    export DOTNET_ROOT=$cache/sdk-10/lib/dotnet
    PATH=$DOTNET_ROOT:$PATH
}

# Prints the `dotnet` host of a runtime with ASP.NET Core. The newest is the SDK's own, where it has it.
runtime_host() {
    if [[ $1 == 10 ]] && have dotnet && dotnet --list-runtimes | grep '^Microsoft.AspNetCore.App 10\.' >/dev/null; then
        realpath "$(command -v dotnet)"
    else
        cached "runtime-$1" from_conda "dotnet-aspnetcore=$1"
        echo "$cache/runtime-$1/lib/dotnet/dotnet"
    fi
}

# Prints the path of Debian's `postgres`. Installing `postgresql` itself would also start a server that stays.
postgres_server() {
    local servers='/usr/lib/postgresql/*/bin/postgres'
    if ! compgen -G "$servers" >/dev/null; then
        needs apt-get "installing PostgreSQL"
        apt_install postgresql-common
        local settings=/etc/postgresql-common/createcluster.d as_root=()
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" mkdir -p "$settings"
        echo 'create_main_cluster = false' | "${as_root[@]}" tee "$settings/clrlens.conf" >/dev/null
        apt_install postgresql
        "${as_root[@]}" rm "$settings/clrlens.conf"
    fi
    compgen -G "$servers" | sort -V | tail -n 1
}

# Unpacks the arm64 packages of our libraries into a folder, with package lists of its own, so that the system's stay.
arm64_libraries() {
    needs apt-get "fetching libraries for arm64"
    local package libraries=(libcmocka0 libtinfo-dev libncurses-dev libbsd-dev libmd-dev)
    for package in "${build_packages[@]}"; do
        [[ $package != *-dev ]] || libraries+=("$package")
    done
    mkdir -p "$1/apt/lists/partial"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null
        -o Dir::State::Lists="$1/apt/lists" -o Dir::Cache="$1/apt" -o APT::Sandbox::User="$(id -un)")
    quietly "${apt[@]}" update
    (cd "$1/apt" && quietly "${apt[@]}" download "${libraries[@]}")
    for package in "$1"/apt/*.deb; do
        dpkg-deb --extract "$package" "$1"
    done
    rm -r "$1/apt"
    find "$1" -name '*.so' ! -name libcmocka.so -delete # they lead to shared libraries, which are not here
}

# Installing Debian's package would also start a server that stays. Later releases have promtool in a package of its own.
unpack_prometheus() (
    needs apt-get "installing Prometheus"
    mkdir -p "$1"
    cd "$1" || return
    local as_root=() package
    ((EUID == 0)) || as_root=(sudo)
    apt-get download -qq prometheus >/dev/null 2>&1 ||
        { quietly "${as_root[@]}" apt-get update && quietly apt-get download prometheus; }
    apt-get download -qq promtool >/dev/null 2>&1 || true
    for package in *.deb; do
        dpkg-deb -x "$package" .
        rm "$package"
    done
)

# A folder for LOCPATH. .NET takes its cultures from ICU.
compile_german() {
    apt_install locales libicu-dev
    mkdir "$1"
    quietly localedef -i de_DE -f UTF-8 "$1/de_DE.UTF-8"
}

# setup NAME: makes sure of one thing, and prints its path if it has one. Versions are pinned here.
setup() {
    case $1 in
    build) apt_install "${build_packages[@]}" ;;
    test)
        apt_install "${build_packages[@]}" "${test_packages[@]}"
        install_clang_runtime
        ;;
    cache) open_cache && echo "$cache" ;;
    sdk)
        use_sdk 8
        realpath "$(command -v dotnet)"
        ;;
    runtime-3.1 | runtime-[689] | runtime-10) runtime_host "${1#runtime-}" ;;
    dotnet-trace | dotnet-counters | dotnet-stack | dotnet-gcdump | dotnet-dump)
        local version=10.0.750501
        cached "$1-$version" from_nuget "$1" "$version"
        echo "$cache/$1-$version/$1"
        ;;
    ruff)
        if have ruff && ! have micromamba; then
            command -v ruff
        else
            cached ruff-0.16.9 from_conda ruff=0.16.9
            echo "$cache/ruff-0.16.9/bin/ruff"
        fi
        ;;
    chromium)
        have chromium || apt_install chromium
        command -v chromium
        ;;
    web-tools)
        cached web-tools-1 from_npm eslint@9.39.1 @eslint/js@9.39.1 globals@16.5.0 typescript@5.9.3 prettier@3.6.2
        echo "$cache/web-tools-1/node_modules"
        ;;
    postgres) postgres_server ;;
    prometheus)
        cached prometheus unpack_prometheus
        echo "$cache/prometheus/usr/bin"
        ;;
    seaweedfs)
        cached seaweedfs-4.18 from_conda seaweedfs=4.18
        echo "$cache/seaweedfs-4.18/bin/weed"
        ;;
    azurite) npm_package azurite 3.35.0 ;;
    oidc-provider) npm_package oidc-provider 8.8.1 ;; # with jose, its JWT library, beside it
    openssl)
        have openssl || apt_install openssl
        command -v openssl
        ;;
    arm64)
        apt_install gcc-aarch64-linux-gnu g++-aarch64-linux-gnu qemu-user
        local folder
        folder=arm64-$(cksum <<<"${build_packages[*]}" | cut -d' ' -f1) # a new library gives a new folder
        cached "$folder" arm64_libraries
        echo "$cache/$folder"
        ;;
    aot) apt_install clang binutils zlib1g-dev ;;
    german)
        cached german compile_german
        echo "$cache/german"
        ;;
    curl) have curl || apt_install curl ;;
    man) have man || apt_install man-db ;;
    shells) apt_install zsh fish groff-base ;;
    actionlint)
        cached actionlint-1 from_conda actionlint=1
        echo "$cache/actionlint-1/bin/actionlint"
        ;;
    speedscope) npm_package speedscope 1.25.0 ;;
    kubernetes-models) npm_package kubernetes-models 4.5.1 ;;
    systemd-analyze)
        have systemd-analyze || apt_install systemd
        command -v systemd-analyze
        ;;
    pprof-format) npm_package pprof-format 2.4.0 ;;
    *) die "nothing is called '$1'" "see scripts/setup --help" ;;
    esac
}

npm_package() {
    cached "$1-$2" from_npm "$1@$2"
    echo "$cache/$1-$2/node_modules/$1"
}
