cmake_minimum_required(VERSION 3.21)
project(muzero_examples LANGUAGES CXX)
if(NOT TARGET muzero::muzero)
  find_package(muzero REQUIRED)
endif()

# An environment for `muzero train --env libcorridor.so`.
add_library(corridor MODULE corridor.cc)
target_link_libraries(corridor PRIVATE muzero::muzero)

# Plays it with a trained agent, and with no Python.
add_executable(play_corridor play_corridor.cc)
target_link_libraries(play_corridor PRIVATE muzero::muzero)
