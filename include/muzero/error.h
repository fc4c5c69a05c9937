#pragma once

#include <stdexcept>

namespace muzero {

/// A failure while working. The command exits with status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad usage or input. The command exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An environment threw, or broke its own description. What it threw is nested inside.
class EnvironmentError : public Error {
 public:
  using Error::Error;
};

}  // namespace muzero
