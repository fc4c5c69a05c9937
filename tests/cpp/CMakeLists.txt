find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(STATUS "GoogleTest was not found: building without tests")
  return()
endif()

set(source_folder MUZERO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The PyTorch back end is Python code, so the tests that compare the SIMD one with it embed Python.
add_library(muzero_test_pytorch STATIC pytorch.cc)
target_link_libraries(muzero_test_pytorch PUBLIC muzero GTest::gtest)
target_compile_definitions(muzero_test_pytorch PUBLIC ${source_folder})
target_compile_options(muzero_test_pytorch PUBLIC -O1)
if(TARGET _engine AND TARGET Python::Python)
  target_link_libraries(muzero_test_pytorch PRIVATE Python::Python)
  target_compile_definitions(muzero_test_pytorch PRIVATE MUZERO_PYTHON="${Python_EXECUTABLE}"
                             MUZERO_PACKAGE_DIR="${PROJECT_BINARY_DIR}/package")
endif()

# The kernels' and the search's tests need no tools, so that they can be cross-compiled.
set(kernel_tests backends_test.cc kernels_test.cc search_test.cc)
add_executable(muzero_kernel_tests ${kernel_tests})
muzero_unity(muzero_kernel_tests)
target_link_libraries(muzero_kernel_tests PRIVATE muzero_test_pytorch muzero_bench GTest::gtest_main
                      ${json})
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=(address|thread)")
  set_source_files_properties(search_test.cc PROPERTIES COMPILE_DEFINITIONS MUZERO_SANITIZED)
endif()
include(GoogleTest)
gtest_discover_tests(muzero_kernel_tests DISCOVERY_MODE PRE_TEST)
if(NOT MUZERO_TOOLS)
  return()
endif()
add_dependencies(muzero_kernel_tests product)

add_library(muzero_fuzz_targets STATIC ../fuzz/targets.cc)
target_link_libraries(muzero_fuzz_targets PUBLIC muzero muzero_maze_files muzero_profile)
target_compile_definitions(muzero_fuzz_targets PUBLIC ${source_folder})
target_compile_options(muzero_fuzz_targets PUBLIC -O1)

# The fuzzer cannot link without libFuzzer, but it is always defined so that the linter sees it.
add_executable(muzero_fuzzer EXCLUDE_FROM_ALL ../fuzz/fuzzer.cc)
target_link_libraries(muzero_fuzzer PRIVATE muzero_fuzz_targets)
target_link_options(muzero_fuzzer PRIVATE -fsanitize=fuzzer)
if(MUZERO_FUZZ)
  set_target_properties(muzero_fuzzer PROPERTIES EXCLUDE_FROM_ALL OFF)
  foreach(folder core maze maze_files env model replay config agent cluster selfplay metrics learn run profile)
    target_compile_options(muzero_${folder} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cc)
list(REMOVE_ITEM sources ${kernel_tests})
add_executable(muzero_tests ${sources})
muzero_unity(muzero_tests)
target_link_libraries(muzero_tests PRIVATE muzero_fuzz_targets muzero_test_pytorch muzero_bench
                      muzero_report GTest::gtest_main ${json})
add_dependencies(muzero_tests product)
gtest_discover_tests(muzero_tests DISCOVERY_MODE PRE_TEST)

file(GLOB extensions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/extending/*.cc)
add_executable(muzero_extending_tests extending.cc ${extensions})
muzero_unity(muzero_extending_tests)
target_link_libraries(muzero_extending_tests PRIVATE muzero_fuzz_targets muzero_test_pytorch hwy::hwy
                      GTest::gtest_main)
gtest_discover_tests(muzero_extending_tests DISCOVERY_MODE PRE_TEST)

# The Python tests use this to compare the learners with plain PyTorch.
add_executable(muzero_dump_updates dump_updates.cc)
target_link_libraries(muzero_dump_updates PRIVATE muzero_bench muzero_test_pytorch nlohmann_json::nlohmann_json)
