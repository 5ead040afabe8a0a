# shellcheck shell=bash
# The linters and type checkers. Each runs even if another has failed. Paths are relative to the checkout's root.

lint_failures=()

check() { "$@" || lint_failures+=("${1##*/}"); }

# Prints c, python, shell, web or nothing.
language_of() {
    local first_line=
    [[ ${1##*/} == *.* ]] || read -r first_line <"$1" || true
    case $1:$first_line in
    *.[ch]:) echo c ;;
    *.js: | *.cjs: | *.css:) echo web ;;
    *.py: | *:'#!'*python*) echo python ;;
    *.sh: | *:'#!'*sh) echo shell ;;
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

lint_python() {
    local ruff
    check /usr/bin/python3 -m mypy --no-error-summary
    if ruff=$(scripts/setup ruff); then
        check "$ruff" check --quiet "$@"
        check "$ruff" format --quiet --diff "$@"
    elif [[ ${CI-} == true ]]; then
        lint_failures+=(ruff)
    else
        say "skipping ruff"
    fi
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
    local file c=() python=() shell=() web=()
    while IFS= read -r -d '' file; do
        [[ -f $file ]] || continue
        case $(language_of "$file") in
        c) c+=("$file") ;;
        python) python+=("$file") ;;
        shell) shell+=("$file") ;;
        web) web+=("$file") ;;
        esac
    done < <(project_files "$@")
    ((${#c[@]} + ${#python[@]} + ${#shell[@]} + ${#web[@]})) || die "nothing to lint in: $*"

    ((${#c[@]} == 0)) || lint_c "${c[@]}"
    ((${#python[@]} == 0)) || lint_python "${python[@]}"
    ((${#shell[@]} == 0)) || check shellcheck "${shell[@]}"
    ((${#web[@]} == 0)) || lint_web "${web[@]}"
    ((${#lint_failures[@]} == 0)) || die "these checks failed: ${lint_failures[*]}"
}

project_files() {
    find "${@:-.}" \( -name .git -o -name node_modules -o -name __pycache__ -o -name obj -o -name bin \
        -o -path ./build -o -path ./dist -o -path '*/fuzz/seeds' \) -prune -o -type f -print0
}
