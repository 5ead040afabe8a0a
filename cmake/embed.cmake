# Turns files under web/ into a C array of `struct embedded_file` (base/embedded.h).
#
#     embed(LAYER ARRAY PATTERN...)    adds the array to that layer's library

if(NOT CMAKE_SCRIPT_MODE_FILE)
    function(embed layer name)
        set(web ${PROJECT_SOURCE_DIR}/web)
        set(source ${PROJECT_BINARY_DIR}/embedded/${name}.c)
        list(TRANSFORM ARGN PREPEND ${web}/)
        file(GLOB files CONFIGURE_DEPENDS ${ARGN})
        add_custom_command(OUTPUT ${source} DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} VERBATIM
                           COMMAND ${CMAKE_COMMAND} -Dname=${name} -Dweb=${web} "-Dfiles=${files}" -Dsource=${source}
                                   -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
        target_sources(${layer} PRIVATE ${source})
    endfunction()
    return()
endif()

# Three hexadecimal digits are two of base64. A zero fills the last group, whose second half is then the padding.
function(sha256_in_base64 file out)
    set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
    file(SHA256 ${file} hex)
    string(REGEX MATCHALL ... groups ${hex}00)
    foreach(group ${groups})
        foreach(part "0x${group} >> 6" "0x${group} & 63")
            math(EXPR index ${part})
            string(SUBSTRING ${alphabet} ${index} 1 digit)
            string(APPEND digits ${digit})
        endforeach()
    endforeach()
    string(REGEX REPLACE .$ = digits ${digits})
    set(${out} ${digits} PARENT_SCOPE)
endfunction()

set(text "#include \"base/embedded.h\"\n\nconst struct embedded_file ${name}[] = {\n")
foreach(file ${files})
    file(RELATIVE_PATH path ${web} ${file})
    file(SIZE ${file} size)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE .. "\\\\x\\0" bytes "${hex}")
    sha256_in_base64(${file} digest)
    string(APPEND text "    {\"${path}\", \"${bytes}\", ${size}, \"${digest}\"},\n")
endforeach()
file(WRITE ${source} "${text}    {0},\n};\n")
