# `cmake --install` gives the program, its manual and completions. `--component links` adds the dotnet-X links, which
# would otherwise hide Microsoft's tools unasked.
include(GNUInstallDirs)

install(TARGETS clrlens)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs deploy TYPE DOC OPTIONAL)

set(completions packaging/completions)
install(FILES ${completions}/clrlens.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME clrlens)
install(FILES ${completions}/clrlens.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _clrlens)
install(FILES ${completions}/clrlens.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

set(man_pages ${CMAKE_BINARY_DIR}/man1)
install(CODE "
    file(REMOVE_RECURSE \"${man_pages}\")
    file(MAKE_DIRECTORY \"${man_pages}\")
    execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} \"$<TARGET_FILE:clrlens>\" manual --format man
                    WORKING_DIRECTORY \"${man_pages}\" COMMAND_ERROR_IS_FATAL ANY)")
install(DIRECTORY ${man_pages} TYPE MAN)

list(TRANSFORM tools PREPEND ${CMAKE_BINARY_DIR}/dotnet- OUTPUT_VARIABLE links)
install(FILES ${links} TYPE BIN COMPONENT links EXCLUDE_FROM_ALL)
