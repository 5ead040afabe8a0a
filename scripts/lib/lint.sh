# shellcheck shell=bash
# The linters and type checkers. Each runs even if another has failed. Paths are relative to the checkout's root.

lint_failures=()

check() { "$@" || lint_failures+=("${1##*/}"); }

# Prints c, python, shell, web, workflow or nothing.
language_of() {
    local first_line=
    [[ ${1##*/} == *.* ]] || read -r first_line <"$1" || true
    case $1:$first_line in
    *.[ch]:) echo c ;;
    *.js: | *.cjs: | *.css:) echo web ;;
    *.py: | *:'#!'*python*) echo python ;;
    *.sh: | *.bash: | *:'#!'*sh) echo shell ;;
    *.github/workflows/*.yml:) echo workflow ;;
    esac
}

lint_c() {
    local file sources=()
    check clang-format --dry-run --Werror "$@"
    check scripts/check-layers
    for file; do
        [[ $file != *.c ]] || sources+=("$file")
    done
    ((${#sources[@]})) || return 0
    quietly cmake --preset release
    check scripts/tidy ${full:+--deep} "${sources[@]}"
}

# with_tool NAME FUNCTION ARG...: calls FUNCTION with the tool's path before the arguments. Outside CI, a machine
# that has no way to get the tool goes without.
with_tool() {
    local tool
    if tool=$(scripts/setup "$1"); then
        "$2" "$tool" "${@:3}"
    elif [[ ${CI-} == true ]]; then
        lint_failures+=("$1")
    else
        say "skipping $1"
    fi
}

check_with_ruff() {
    check "$1" check --quiet "${@:2}"
    check "$1" format --quiet --diff "${@:2}"
}

lint_python() {
    check /usr/bin/python3 -m mypy --no-error-summary
    with_tool ruff check_with_ruff "$@"
}

lint_web() {
    local modules
    modules=$(scripts/setup web-tools)
    check "$modules/.bin/prettier" --check --log-level warn "$@"
    NODE_PATH=$modules check "$modules/.bin/eslint" --config web/eslint.config.cjs --max-warnings 0 web
    check "$modules/.bin/tsc" --project web
}

# lint [FILE|FOLDER...]: the default is the whole checkout.
lint() {
    local file c=() python=() shell=() web=() workflows=()
    while IFS= read -r -d '' file; do
        [[ -f $file ]] || continue
        case $(language_of "$file") in
        c) c+=("$file") ;;
        python) python+=("$file") ;;
        shell) shell+=("$file") ;;
        web) web+=("$file") ;;
        workflow) workflows+=("$file") ;;
        esac
    done < <(project_files "$@")
    ((${#c[@]} + ${#python[@]} + ${#shell[@]} + ${#web[@]} + ${#workflows[@]})) || die "nothing to lint in: $*"

    ((${#c[@]} == 0)) || lint_c "${c[@]}"
    ((${#python[@]} == 0)) || lint_python "${python[@]}"
    ((${#shell[@]} == 0)) || check shellcheck "${shell[@]}"
    ((${#web[@]} == 0)) || lint_web "${web[@]}"
    ((${#workflows[@]} == 0)) || with_tool actionlint check "${workflows[@]}"
    ((${#lint_failures[@]} == 0)) || die "these checks failed: ${lint_failures[*]}"
}

project_files() {
    find "${@:-.}" \( -name .git -o -name node_modules -o -name __pycache__ -o -name obj -o -name bin \
        -o -path ./build -o -path ./dist -o -path '*/fuzz/seeds' \) -prune -o -type f -print0
}
