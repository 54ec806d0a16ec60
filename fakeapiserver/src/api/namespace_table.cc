#include "api/namespace_table.h"

#include <fmt/format.h>

#include <algorithm>

namespace nsctl::fake {
namespace {

// As kubectl words it: "90s", "3m20s", "45m", "5h10m", "3d".
std::string AgeText(Duration age) {
  using namespace std::chrono_literals;
  const auto in_two = [&](Duration major, char major_unit, Duration minor, char minor_unit) {
    const auto rest = age % major / minor;
    return fmt::format("{}{}", age / major, major_unit) +
           (rest > 0 ? fmt::format("{}{}", rest, minor_unit) : "");
  };
  if (age < 2min) return fmt::format("{}s", std::max(age, Duration::zero()) / 1s);
  if (age < 10min) return in_two(1min, 'm', 1s, 's');
  if (age < 3h) return fmt::format("{}m", age / 1min);
  if (age < 8h) return in_two(1h, 'h', 1min, 'm');
  if (age < 48h) return fmt::format("{}h", age / 1h);
  return age < 8 * 24h ? in_two(24h, 'd', 1h, 'h') : fmt::format("{}d", age / 24h);
}

json::object TableColumn(const char* name, const char* format, const char* description) {
  return {{"name", name},
          {"type", "string"},
          {"format", format},
          {"description", description},
          {"priority", 0}};
}

}  // namespace

std::string NamespaceTable(const std::vector<const Object*>& namespaces,
                           const json::object& metadata, std::string_view include, WallTime now) {
  json::array rows;
  for (const Object* ns : namespaces) {
    json::object row;
    SetTexts(row, "cells", {ns->name, ns->content->phase, AgeText(now - ns->created)});
    const bool whole = include == "Object";
    std::string object;
    ns->AppendTo(object,
                 whole ? R"("kind":"Namespace","apiVersion":"v1",)"
                       : R"("kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1",)",
                 !whole);
    row["object"] = include == "None" ? json::value() : ParseValue(object);
    rows.push_back(std::move(row));
  }
  const json::array columns{TableColumn("Name", "name", "The namespace's name"),
                            TableColumn("Status", "", "Its phase"),
                            TableColumn("Age", "", "The time since it was created")};
  return json::serialize(json::object{{"kind", "Table"},
                                      {"apiVersion", "meta.k8s.io/v1"},
                                      {"metadata", metadata},
                                      {"columnDefinitions", columns},
                                      {"rows", std::move(rows)}});
}

}  // namespace nsctl::fake
