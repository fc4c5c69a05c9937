# PyTorch's own CMake package would want a CUDA compiler, which nothing here needs. So the
# libraries are taken straight from the Python package, whether conda's or pip's.
find_package(Python QUIET COMPONENTS Interpreter)
if(Python_FOUND)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE torch_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT torch_package)
  message(STATUS "PyTorch was not found: building without libtorch")
  return()
endif()

set(torch_prefixes ${torch_package} ${torch_package}/../../../..)
find_path(TORCH_HEADERS ATen/ATen.h PATHS ${torch_prefixes} PATH_SUFFIXES include NO_DEFAULT_PATH
          REQUIRED)
foreach(name c10 torch_cpu c10_cuda torch_cuda)
  find_library(TORCH_${name} ${name} PATHS ${torch_prefixes} PATH_SUFFIXES lib NO_DEFAULT_PATH)
endforeach()

add_library(muzero_torch MODULE device.cc graph_runner.cc module.cc torch_learner.cc torch_model.cc)
muzero_unity(muzero_torch)
set_target_properties(muzero_torch PROPERTIES PREFIX "")
target_include_directories(muzero_torch SYSTEM PRIVATE ${TORCH_HEADERS})
target_link_libraries(muzero_torch PRIVATE muzero ${TORCH_torch_cpu} ${TORCH_c10})
add_dependencies(product muzero_torch)

if(TORCH_torch_cuda)
  # Nothing need name a symbol of torch_cuda: loading it is what registers the device.
  target_link_libraries(muzero_torch PRIVATE -Wl,--no-as-needed ${TORCH_torch_cuda} ${TORCH_c10_cuda})
  file(GLOB cuda_folders ${torch_package}/../nvidia/*/include
       ${torch_package}/../../../../targets/*/include /usr/local/cuda/include)
  find_path(CUDA_RUNTIME_HEADERS cuda_runtime_api.h PATHS ${cuda_folders})
  find_path(CUDA_CRT_HEADERS crt/host_defines.h PATHS ${cuda_folders})
  if(CUDA_RUNTIME_HEADERS AND CUDA_CRT_HEADERS)
    target_include_directories(muzero_torch SYSTEM PRIVATE ${CUDA_RUNTIME_HEADERS} ${CUDA_CRT_HEADERS})
    target_compile_definitions(muzero_torch PRIVATE MUZERO_CUDA_GRAPHS)
  else()
    message(STATUS "CUDA's headers were not found: building without CUDA graphs")
  endif()
endif()
