cmake_minimum_required(VERSION 3.21)
project(muzero VERSION 0.1.0 LANGUAGES CXX)

option(MUZERO_TESTS "Build the tests, where GoogleTest is found" ON)
option(MUZERO_TOOLS "Build the commands for reports, profiles, benchmarks and maze files" ON)
option(MUZERO_MPI "Build the MPI module, where MPI is found" ON)
option(MUZERO_ATARI "Build the Atari module, where ALE is found" ON)
option(MUZERO_PYTHON "Build the Python package, where nanobind is found" ON)
option(MUZERO_UNITY "Compile files in batches: faster from scratch, slower after one edit" ON)
option(MUZERO_FUZZ "Build the fuzzer, and let it follow the readers' branches" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# What is installed still finds the libraries of the prefix that it was built against.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Without contraction, every code path rounds a row's arithmetic alike.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
                    $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # a false alarm in its own std::string
endif()

find_package(Threads REQUIRED)
if(MUZERO_PYTHON)
  # Without the last component, nanobind would silently build for one version of Python.
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module
               OPTIONAL_COMPONENTS Development.Embed ${SKBUILD_SABI_COMPONENT})
endif()
include(cmake/libraries.cmake)

if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()

include(cmake/embed.cmake)
include(cmake/build_time.cmake)
add_custom_target(product) # everything but the tests
add_subdirectory(src)
add_subdirectory(tools)
add_subdirectory(cli)
if(MUZERO_ATARI)
  add_subdirectory(modules/atari)
endif()
if(MUZERO_MPI)
  add_subdirectory(modules/mpi)
endif()
if(MUZERO_PYTHON AND MUZERO_TOOLS)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)
if(MUZERO_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples/cpp EXCLUDE_FROM_ALL) # for the linter
endif()
