#compdef clrlens
# Completion for zsh. `clrlens complete` answers with a word and its meaning on each line, and :files if files fit too.
local line
local -a offers
for line in ${(f)"$(clrlens complete -- "${(@)words[1,CURRENT]}" 2>/dev/null)"}; do
    if [[ $line == :files ]]; then
        _files
    else
        offers+=("${${line/$'\t'/:}%:}")
    fi
done
_describe clrlens offers
