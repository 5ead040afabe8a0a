# Completion for fish. `clrlens complete` answers with a word and its meaning on each line, and :files if files fit too.
function __clrlens_offers
    set -l typed (commandline --current-token --cut-at-cursor)
    for line in (clrlens complete -- (commandline --tokenize --current-process --cut-at-cursor) "$typed" 2>/dev/null)
        if test "$line" = :files
            __fish_complete_path "$typed"
        else
            echo $line
        end
    end
end
complete --command clrlens --no-files --arguments '(__clrlens_offers)'
