# Finds the libraries that the engine needs. Those that are not installed are fetched from
# conda-forge into the build folder. docs/setup.md says what each is for.

set(fetched_prefix ${PROJECT_BINARY_DIR}/libraries)

# Looks for every library, and lists conda-forge's packages for those that it lacks in `missing`.
macro(muzero_find_libraries)
  set(missing "")
  muzero_find_or_list_missing("libhwy>=1.3,<2" hwy 1.3)
  muzero_find_or_list_missing("fmt>=11,<13" fmt 9)
  muzero_find_or_list_missing("zstd>=1.5,<2" zstd)
  muzero_find_or_list_missing("zlib>=1.2,<2" ZLIB)
  muzero_find_or_list_missing("openssl>=3,<4" OpenSSL COMPONENTS Crypto)
  muzero_find_or_list_missing("libpng>=1.6,<1.7" PNG)
  muzero_find_or_list_missing("giflib>=5.2,<6" GIF 5.1)
  muzero_find_or_list_missing("libcrc32c>=1.1,<2" Crc32c)
  muzero_find_or_list_missing("tomlplusplus=3.3" tomlplusplus 3.3)
  muzero_find_or_list_missing("nlohmann_json>=3.11,<4" nlohmann_json 3.11)
  muzero_find_or_list_missing("cli11>=2.4,<3" CLI11 2.4)
  find_path(UTF8_HEADERS utf8.h PATH_SUFFIXES utf8cpp utfcpp)
  if(NOT UTF8_HEADERS)
    list(APPEND missing "utfcpp>=4,<5")
  endif()
  if(MUZERO_TOOLS)
    muzero_find_or_list_missing("libdeflate>=1.19,<2" libdeflate)
    muzero_newest_simdjson(simdjson_version)
    muzero_find_or_list_missing("simdjson>=4,<5" simdjson ${simdjson_version})
    # libzip's own CMake package fails unless its command-line tools are installed too.
    find_path(ZIP_HEADERS zip.h)
    find_library(ZIP_LIBRARY zip)
    if(NOT ZIP_HEADERS OR NOT ZIP_LIBRARY)
      list(APPEND missing "libzip>=1.10,<2")
    endif()
  endif()
endmacro()

# simdjson's package accepts only a request for its own minor version. This gives the newest that is
# installed, or else the oldest that would do.
function(muzero_newest_simdjson result)
  find_package(simdjson 0.0.0 EXACT QUIET) # finds none, and lists them all
  set(versions 4.0 ${simdjson_CONSIDERED_VERSIONS})
  list(SORT versions COMPARE NATURAL)
  list(GET versions -1 newest)
  set(${result} ${newest} PARENT_SCOPE)
endfunction()

macro(muzero_find_or_list_missing package name)
  if(NOT ${name}_FOUND)
    find_package(${name} ${ARGN} QUIET)
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endmacro()

muzero_find_libraries()
if(missing)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter)
  list(JOIN missing " " wanted)
  message(STATUS "Fetching from conda-forge: ${wanted}")
  execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/fetch_libraries.py
                          ${CMAKE_SYSTEM_PROCESSOR} ${fetched_prefix} ${missing}
                  RESULT_VARIABLE status)
  list(APPEND CMAKE_PREFIX_PATH ${fetched_prefix})
  list(APPEND CMAKE_FIND_ROOT_PATH ${fetched_prefix})
  muzero_find_libraries()
endif()
if(missing)
  list(JOIN missing " " wanted)
  message(FATAL_ERROR "These libraries were neither found nor fetched: ${wanted}. Install them, or "
                      "let Python 3.11 with py-rattler and patchelf reach conda-forge.")
endif()
set(json nlohmann_json::nlohmann_json)
