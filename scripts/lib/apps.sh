# shellcheck shell=bash
# Building the C# projects of the tests and the demo, each only when it has changed.

# Prints the path of the project in a folder.
project_in() {
    compgen -G "$1/*.csproj" || die "no C# project in $1"
}

# build_once FOLDER OUT MESSAGE [MSBUILD ARG...]: builds into OUT, unless neither the folder nor the script has changed
# since the last time. A second run waits for the first.
build_once() (
    local folder=$1 out=$2 message=$3 sources
    shift 3
    mkdir -p "$out"
    exec 9>"$out.lock"
    flock 9

    sources=$(find "$folder" "scripts/${0##*/}" scripts/lib/apps.sh -name bin -prune -o -name obj -prune -o \
        -type f ! -name '*.md' -print0 | sort -z | xargs -0 sha256sum | sha256sum)
    [[ ! -e $out.sources || $(<"$out.sources") != "$sources" ]] || return 0
    say "$message"
    rm -f "$out.sources"
    # Not `dotnet build`, which hides the chosen framework from its restore step.
    quietly dotnet msbuild "$(project_in "$folder")" -restore -nodeReuse:false -verbosity:quiet \
        -p:Configuration=Release -p:UseSharedCompilation=false -p:BaseIntermediateOutputPath="$out.obj/" \
        -p:DefaultItemExcludesInProjectFolder='bin/**%3Bobj/**' \
        -p:NuGetAudit=false -p:DisableTransitiveFrameworkReferenceDownloads=true "$@" 9>&-
    echo "$sources" >"$out.sources"
)
