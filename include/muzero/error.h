#pragma once

#include <stdexcept>

namespace muzero {

/// A failure at run time, and the base of muzero's other errors. The command exits with status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad usage or input. The command exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An environment threw an exception, which is nested in this one, or it violated its own spaces.
class EnvironmentError : public Error {
 public:
  using Error::Error;
};

}  // namespace muzero
