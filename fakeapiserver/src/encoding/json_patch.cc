#include "encoding/json_patch.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "encoding/api_error.h"

namespace nsctl::fake {
namespace {

ApiError PatchFailed(std::string_view why, const std::string& pointer) {
  return {422, "Invalid", std::string(why) + " " + Quoted(pointer)};
}

json::value& PointedAt(json::value& root, const std::string& pointer) {
  boost::system::error_code error;
  json::value* found = root.find_pointer(pointer, error);
  if (found == nullptr) throw PatchFailed("the document has nothing at", pointer);
  return *found;
}

// The container that a pointer leads into, and the key or index within it.
std::pair<json::value*, std::string> SplitPointer(json::value& root, const std::string& pointer) {
  const std::size_t slash = pointer.rfind('/');
  if (slash == std::string::npos) throw PatchFailed("there is no container for", pointer);
  return {&PointedAt(root, pointer.substr(0, slash)),
          absl::StrReplaceAll(pointer.substr(slash + 1), {{"~1", "/"}, {"~0", "~"}})};
}

void AddAt(json::value& root, const std::string& pointer, json::value value) {
  const auto [parent, key] = SplitPointer(root, pointer);
  if (json::object* object = parent->if_object()) {
    (*object)[key] = std::move(value);
    return;
  }
  json::array* array = parent->if_array();
  std::size_t index = array != nullptr ? array->size() : 0;
  if (array == nullptr || (key != "-" && !absl::SimpleAtoi(key, &index)) || index > array->size())
    throw PatchFailed("nothing can be added at", pointer);
  array->insert(array->begin() + index, std::move(value));
}

json::value TakeAt(json::value& root, const std::string& pointer) {
  const auto [parent, key] = SplitPointer(root, pointer);
  json::value& found = PointedAt(root, pointer);
  json::value taken = found;
  if (json::array* array = parent->if_array()) {
    array->erase(&found);
  } else {
    parent->get_object().erase(key);
  }
  return taken;
}

void ApplyOperation(json::value& root, const json::object& operation) {
  const std::string op = TextAt(operation, "op");
  const std::string path = TextAt(operation, "path");
  const json::value& value = At(operation, "value");
  if (op == "add") {
    AddAt(root, path, value);
  } else if (op == "remove") {
    TakeAt(root, path);
  } else if (op == "replace") {
    PointedAt(root, path) = value;
  } else if (op == "move") {
    AddAt(root, path, TakeAt(root, TextAt(operation, "from")));
  } else if (op == "copy") {
    AddAt(root, path, PointedAt(root, TextAt(operation, "from")));
  } else if (op != "test") {
    throw PatchFailed("there is no operation", op);
  } else if (PointedAt(root, path) != value) {
    throw PatchFailed("the test failed at", path);
  }
}

}  // namespace

json::array ParseJsonPatch(std::string_view text) {
  json::value value = ParseValue(text);
  if (!value.is_array() || !std::ranges::all_of(value.get_array(), &json::value::is_object))
    throw BadRequest("a JSON patch is an array of objects");
  return std::move(value.get_array());
}

json::object ApplyJsonPatch(json::object document, const json::array& operations) {
  constexpr std::size_t kMostCopiedBytes = std::size_t{3} << 20;
  json::value root = std::move(document);
  for (const json::value& operation : operations) {
    ApplyOperation(root, operation.get_object());
    // Each copy can double the document.
    if (TextAt(operation.get_object(), "op") == "copy" &&
        json::serialize(root).size() > kMostCopiedBytes)
      throw PatchFailed("the document grows too large at", TextAt(operation.get_object(), "path"));
  }
  // Parsing it again bounds its depth.
  return ParseObject(json::serialize(root));
}

}  // namespace nsctl::fake
