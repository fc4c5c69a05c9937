if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs nanobind and Python's headers")
  endif()
  message(STATUS "nanobind was not found: building without the Python package")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
# Code that is optimised for size would slow each step of a Python environment.
nanobind_add_module(_engine STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_engine PRIVATE muzero_commands muzero_maze_files)
add_dependencies(product _engine)
muzero_unity(_engine)

if(SKBUILD)
  set_target_properties(_engine PROPERTIES INSTALL_RPATH "${origin}")
  install(TARGETS _engine LIBRARY DESTINATION muzero)
else()
  # The package as it is imported from the build tree.
  set(package ${PROJECT_BINARY_DIR}/package/muzero)
  set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package}/_sweep ${package}/_torch ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/muzero muzero/*.py muzero/*.pyi)
  foreach(name IN LISTS files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/muzero/${name} ${package}/${name} SYMBOLIC)
  endforeach()

  # The command looks for the package beside the engine's library.
  file(CREATE_LINK ../package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/muzero-python SYMBOLIC)
  set_target_properties(_engine PROPERTIES INSTALL_RPATH "${origin}/../..")
  install(TARGETS _engine LIBRARY DESTINATION lib/muzero-python/muzero)
  install(DIRECTORY muzero DESTINATION lib/muzero-python PATTERN __pycache__ EXCLUDE)
endif()
