# The commands are a library, so that the Python package can run them too.
file(GLOB commands CONFIGURE_DEPENDS *.cc)
list(FILTER commands EXCLUDE REGEX "/main.cc$")
add_library(muzero_commands STATIC ${commands})
target_include_directories(muzero_commands PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(muzero_commands PUBLIC muzero muzero_maze_files
                      PRIVATE muzero_report muzero_profile muzero_bench CLI11::CLI11 ${json})
target_compile_definitions(muzero_commands PRIVATE MUZERO_PYTHON="${Python_EXECUTABLE}")
muzero_unity(muzero_commands)
add_executable(muzero_cli main.cc)
set_target_properties(muzero_cli PROPERTIES OUTPUT_NAME muzero)
target_link_libraries(muzero_cli PRIVATE muzero_commands)
add_dependencies(product muzero_cli)
