// The fields of an object, which may be absent or of any type.
#pragma once

#include <algorithm>
#include <boost/json/value.hpp>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace nsctl::bench {

// Null if there is no such field.
template <typename Value>
Value* FieldAt(Value& value, std::string_view pointer) {
  boost::system::error_code absent;
  return value.find_pointer(pointer, absent);
}

inline const boost::json::array& ItemsAt(const boost::json::value& value,
                                         std::string_view pointer) {
  static const boost::json::array none;
  const boost::json::value* found = FieldAt(value, pointer);
  return found != nullptr && found->is_array() ? found->get_array() : none;
}

// From 0 to a billion, so that sums and durations of it cannot overflow.
inline std::int64_t CountAt(const boost::json::value& value, std::string_view pointer,
                            std::int64_t otherwise) {
  const boost::json::value* found = FieldAt(value, pointer);
  if (found == nullptr || !found->is_number()) return otherwise;
  return static_cast<std::int64_t>(std::clamp(found->to_number<double>(), 0.0, 1e9));
}

inline bool IsTrueAt(const boost::json::value& value, std::string_view pointer) {
  const boost::json::value* found = FieldAt(value, pointer);
  return found != nullptr && *found == true;
}

inline void EraseFields(boost::json::value& value, std::string_view parent,
                        std::initializer_list<std::string_view> keys) {
  boost::json::value* found = FieldAt(value, parent);
  if (found == nullptr || !found->is_object()) return;
  for (const std::string_view key : keys) found->get_object().erase(key);
}

}  // namespace nsctl::bench
