find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(STATUS "GoogleTest was not found: building without tests")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
add_executable(muzero_tests ${sources})
target_link_libraries(muzero_tests PRIVATE muzero GTest::gtest_main nlohmann_json::nlohmann_json)
target_compile_definitions(muzero_tests PRIVATE MUZERO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(muzero_tests PRIVATE -O1)
add_dependencies(muzero_tests product)
include(GoogleTest)
gtest_discover_tests(muzero_tests DISCOVERY_MODE PRE_TEST)

# For the Python tests, which hold the learners against plain PyTorch.
add_executable(muzero_dump_updates dump_updates.cc)
target_link_libraries(muzero_dump_updates PRIVATE muzero nlohmann_json::nlohmann_json)
