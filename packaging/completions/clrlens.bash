# shellcheck shell=bash
# Completion for bash. `clrlens complete` answers with a word and its meaning on each line, and :files if files fit too.
_clrlens() {
    local typed=${COMP_WORDS[COMP_CWORD]} word
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        if [[ $word == :files ]]; then
            compopt -o filenames 2>/dev/null
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$typed")
        else
            COMPREPLY+=("$word")
        fi
    done < <(clrlens complete -- "${COMP_WORDS[@]:0:COMP_CWORD}" "$typed" 2>/dev/null)
}
complete -F _clrlens clrlens
