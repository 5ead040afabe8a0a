# shellcheck shell=bash
# What every script starts with: the checkout's root, messages, and a quiet .NET SDK.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export root

export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false
export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
export DOTNET_CLI_USE_MSBUILD_SERVER=0 MSBUILDDISABLENODEREUSE=1

say() { printf '==> %s\n' "$*" >&2; }

# die MESSAGE [HINT]
die() {
    printf 'error: %s\n' "$1" >&2
    [[ -z ${2-} ]] || printf '  hint: %s\n' "$2" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# Runs a program, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    grep -vE '^(\[[0-9]+/[0-9]+\] |-- Installing: )' <<<"$output" >&2 || true # without the lines of progress
    die "this command failed: $*"
}

# Answers -h and --help with the comment that opens the running script.
usage_if_asked() {
    [[ ${1-} == -h || ${1-} == --help ]] || return 0
    sed -n '2,/^$/s/^# \?//p' "$0"
    exit 0
}
