// Lenient access to JSON documents: a missing or mistyped field reads as empty.
#pragma once

#include <boost/json.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nsctl/connection.h"

namespace nsctl::fake {

namespace json = boost::json;

// `path` is dotted: "spec.names.plural".
const json::value& At(const json::object& document, std::string_view path);
std::string TextAt(const json::object& document, std::string_view path);
std::optional<std::int64_t> NumberAt(const json::object& document, std::string_view path);
std::vector<std::string> TextsAt(const json::object& document, std::string_view path);
std::vector<json::object> ObjectsAt(const json::object& document, std::string_view path);

// The object under `key`, made if there is none.
json::object& Child(json::object& parent, std::string_view key);

// Sets a list of strings; an empty one is left out, as the apiserver does.
void SetTexts(json::object& parent, std::string_view key, const std::vector<std::string>& texts);

// Each throws a 400 unless `text` is such JSON.
json::value ParseValue(std::string_view text);
json::object ParseObject(std::string_view text);

// RFC 7386.
void MergePatch(json::object& target, const json::object& patch);

std::string Quoted(std::string_view text);
std::string Timestamp(WallTime time);

}  // namespace nsctl::fake
