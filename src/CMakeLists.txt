add_library(muzero SHARED)
add_library(muzero::muzero ALIAS muzero)
target_compile_features(muzero PUBLIC cxx_std_20)
target_include_directories(muzero PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)

# One target for each folder. All of them land in the one shared library.
function(muzero_folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(muzero_${name} OBJECT ${sources})
  target_include_directories(muzero_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
                             ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(muzero_${name} PRIVATE ${ARGN})
  target_link_libraries(muzero PRIVATE muzero_${name})
endfunction()

set(json nlohmann_json::nlohmann_json)
if(TARGET zstd::libzstd_shared)
  set(zstd zstd::libzstd_shared)
else()
  set(zstd zstd::libzstd_static)
endif()

# In dependency order: a folder includes only those above it.
muzero_folder(core Threads::Threads OpenSSL::Crypto ${zstd} PNG::PNG GIF::GIF ${CMAKE_DL_LIBS})
muzero_folder(cluster)
muzero_folder(maze ${ZIP_LIBRARY} libdeflate::libdeflate_shared simdjson::simdjson OpenSSL::Crypto ${json})
target_include_directories(muzero_maze SYSTEM PRIVATE ${ZIP_HEADERS})
muzero_folder(env)
muzero_folder(net ${json})
muzero_folder(search hwy::hwy)
muzero_folder(cpu hwy::hwy)
muzero_folder(replay)
muzero_folder(config tomlplusplus::tomlplusplus)
muzero_folder(agent ${json})
muzero_folder(train ${json})
muzero_folder(page)
muzero_folder(report ${json})
muzero_folder(profile ZLIB::ZLIB ${json})
muzero_folder(bench)
muzero_unity(muzero_maze muzero_config muzero_agent muzero_train muzero_report muzero_profile)

target_compile_definitions(muzero_core PRIVATE MUZERO_VERSION="${PROJECT_VERSION}"
                           MUZERO_MODULE_SUFFIX="${CMAKE_SHARED_MODULE_SUFFIX}")
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/presets/*.toml)
muzero_embed(${CMAKE_CURRENT_BINARY_DIR}/presets.inc ${presets})
file(GLOB assets CONFIGURE_DEPENDS page/assets/*)
muzero_embed(${CMAKE_CURRENT_BINARY_DIR}/assets.inc ${assets})
file(GLOB workloads CONFIGURE_DEPENDS bench/workloads/*.toml)
muzero_embed(${CMAKE_CURRENT_BINARY_DIR}/workloads.inc ${workloads}
             ${PROJECT_SOURCE_DIR}/examples/yolov2.toml)

# The commands are a library, so that the Python package can run them with its environments.
file(GLOB commands CONFIGURE_DEPENDS cli/*.cc)
list(FILTER commands EXCLUDE REGEX "/main.cc$")
add_library(muzero_commands STATIC ${commands})
target_link_libraries(muzero_commands PUBLIC muzero PRIVATE CLI11::CLI11 ${json})
muzero_unity(muzero_commands)
add_executable(muzero_cli cli/main.cc)
set_target_properties(muzero_cli PROPERTIES OUTPUT_NAME muzero)
target_link_libraries(muzero_cli PRIVATE muzero_commands)
add_dependencies(product muzero_cli)
