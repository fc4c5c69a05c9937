#pragma once

#include <tuple>

namespace muzero {

/// The name under which a struct's member is stored. See core/columns.h.
template <class Struct, class Member>
struct StoredAs {
  const char* name;
  Member Struct::* member;
};
template <class Struct, class Member>
StoredAs(const char*, Member Struct::*) -> StoredAs<Struct, Member>;

}  // namespace muzero
