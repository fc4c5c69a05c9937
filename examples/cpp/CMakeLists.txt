cmake_minimum_required(VERSION 3.21)
project(muzero_examples LANGUAGES CXX)
if(NOT TARGET muzero::muzero)
  find_package(muzero REQUIRED)
endif()

# An environment for `muzero train --env libcorridor.so`.
add_library(corridor MODULE corridor.cc)
target_link_libraries(corridor PRIVATE muzero::muzero)

# Trains on the same game and plays it, with no Python.
add_executable(train_corridor train_corridor.cc)
target_link_libraries(train_corridor PRIVATE muzero::muzero)
