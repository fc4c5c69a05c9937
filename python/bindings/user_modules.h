#pragma once

#include "bindings.h"
#include "model/user_modules.h"

namespace muzero::python {

/// Wraps a muzero._torch.user_modules.UserModules. None gives null.
std::shared_ptr<UserModules> modules_from(nb::object modules);
/// The object that was wrapped, or None for null.
nb::object python_object_of(const UserModules* modules);

}  // namespace muzero::python
