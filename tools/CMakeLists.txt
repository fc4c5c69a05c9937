# Libraries beside the engine. The commands link them, and the engine does not.
function(muzero_tool name kind)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(muzero_${name} ${kind} ${sources})
  target_include_directories(muzero_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                             PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(muzero_${name} PUBLIC muzero PRIVATE ${ARGN})
  muzero_unity(muzero_${name})
endfunction()

# In dependency order. The kernels' tests need this one, even in a build without the tools.
muzero_tool(bench STATIC)
file(GLOB workloads CONFIGURE_DEPENDS bench/workloads/*.toml)
muzero_embed(${CMAKE_CURRENT_BINARY_DIR}/workloads.inc ${workloads}
             ${PROJECT_SOURCE_DIR}/examples/yolov2.toml)
if(NOT MUZERO_TOOLS)
  return()
endif()

# The engine loads maze_files as a module when env.dataset names a file.
muzero_tool(maze_files SHARED ${ZIP_LIBRARY} libdeflate::libdeflate_shared simdjson::simdjson
            OpenSSL::Crypto ${json})
muzero_tool(page STATIC)
muzero_tool(report STATIC muzero_page ${json})
muzero_tool(profile STATIC muzero_page ZLIB::ZLIB ${json})
muzero_optimize_lightly(muzero_page muzero_report)

set_target_properties(muzero_maze_files PROPERTIES PREFIX "" SUFFIX ${CMAKE_SHARED_MODULE_SUFFIX})
target_include_directories(muzero_maze_files SYSTEM PRIVATE ${ZIP_HEADERS})
file(GLOB assets CONFIGURE_DEPENDS page/assets/*)
muzero_embed(${CMAKE_CURRENT_BINARY_DIR}/assets.inc ${assets})
