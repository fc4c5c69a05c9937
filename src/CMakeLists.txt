add_library(muzero SHARED)
add_library(muzero::muzero ALIAS muzero)
target_compile_features(muzero PUBLIC cxx_std_20)
target_include_directories(muzero PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_link_libraries(muzero PUBLIC $<BUILD_INTERFACE:fmt::fmt>)

# One target for each folder. All of them land in the one shared library.
function(muzero_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(muzero_${name} OBJECT ${sources})
  target_include_directories(muzero_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
                             ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(muzero_${name} PRIVATE fmt::fmt ${ARGN})
  target_link_libraries(muzero PRIVATE muzero_${name})
endfunction()

if(TARGET zstd::libzstd_shared)
  set(zstd zstd::libzstd_shared)
else()
  set(zstd zstd::libzstd_static)
endif()

# In dependency order: a folder includes only those above it.
muzero_folder(core Threads::Threads OpenSSL::Crypto ${zstd} PNG::PNG GIF::GIF ${json}
              ${CMAKE_DL_LIBS})
target_include_directories(muzero_core SYSTEM PRIVATE ${UTF8_HEADERS})
muzero_folder(maze OpenSSL::Crypto ${json})
muzero_folder(env)
muzero_folder(model)
muzero_folder(search hwy::hwy)
muzero_folder(simd hwy::hwy)
muzero_folder(replay)
muzero_folder(config tomlplusplus::tomlplusplus)
muzero_folder(agent ${json})
muzero_folder(autoconfig)
muzero_folder(cluster)
muzero_folder(selfplay)
muzero_folder(metrics Crc32c::crc32c ${json})
muzero_folder(learn)
muzero_folder(run ${json})
muzero_unity(muzero_core muzero_maze muzero_env muzero_model muzero_config muzero_agent
             muzero_autoconfig muzero_cluster muzero_selfplay muzero_metrics muzero_learn muzero_run)
muzero_optimize_lightly(muzero_config muzero_metrics muzero_run)

target_compile_definitions(muzero_core PRIVATE MUZERO_VERSION="${PROJECT_VERSION}"
                           MUZERO_MODULE_SUFFIX="${CMAKE_SHARED_MODULE_SUFFIX}")
# The SIMD back end's operations are no inner loops, and are many small files.
file(GLOB hot_loops simd/*.cc)
set_source_files_properties(${hot_loops} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
muzero_unity(muzero_simd)
# The kernels are vectorised and unrolled by hand, so -O3 would only double their time to compile.
set_source_files_properties(simd/kernels.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/presets/*.toml)
muzero_embed(${CMAKE_CURRENT_BINARY_DIR}/presets.inc ${presets})
