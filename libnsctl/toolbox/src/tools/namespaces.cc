#include "tools/namespaces.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::tools {

NamespaceRef SplitPin(const std::string& operand) {
  const std::size_t at = operand.find('@');
  return {operand.substr(0, at), at == std::string::npos ? "" : operand.substr(at + 1)};
}

absl::Status ValidateQuery(const NamespaceQuery& query) {
  for (const std::string& operand : query.names) {
    const auto [name, pin] = SplitPin(operand);
    if (absl::Status valid = ValidateNamespaceName(name); !valid.ok()) return valid;
    if (name != operand && pin.size() < kShortestPin) {
      return absl::InvalidArgumentError(fmt::format(
          "{}@ must be followed by at least {} characters of its UID", name, kShortestPin));
    }
  }
  if (query.label_selector.empty()) return absl::OkStatus();
  if (!query.names.empty()) {
    return absl::InvalidArgumentError("give either namespaces or a label selector");
  }
  // As from "$A $B" with both unset. It would match every namespace.
  if (absl::StripAsciiWhitespace(query.label_selector).empty()) {
    return absl::InvalidArgumentError("the label selector is blank");
  }
  const absl::Status parsed = kube::LabelSelector::Parse(query.label_selector).status();
  return parsed.ok() ? parsed : Cannot("use the label selector", parsed);
}

Task<absl::StatusOr<NamespaceObjects>> ReadNamespaces(TaskClient& client,
                                                      const NamespaceQuery& query, Listed listed) {
  if (absl::Status valid = ValidateQuery(query); !valid.ok()) co_return valid;
  NamespaceObjects objects;
  if (query.names.empty()) {
    const kube::ListQuery matching{.path = std::string(kube::kNamespacesPath),
                                   .metadata_only = false,
                                   .label_selector = query.label_selector};
    const kube::ItemSink keep = [&](const kube::ObjectMeta& meta, std::string_view json) {
      if (listed == Listed::kAll || meta.terminating) objects[meta.name] = ParseJson(json);
    };
    const absl::Status status = co_await client.List(matching, keep);
    if (!status.ok()) co_return Cannot("list namespaces", status);
    for (const auto& [name, object] : objects) {
      if (object.is_null()) co_return absl::DataLossError("cannot parse namespace " + name);
    }
    co_return objects;
  }
  const std::set<std::string> distinct(query.names.begin(), query.names.end());
  std::vector<std::string> names;
  names.reserve(distinct.size());
  for (const std::string& operand : distinct) names.push_back(SplitPin(operand).name);
  std::vector<absl::StatusOr<Json>> replies = co_await GetNamespaces(client, names);
  auto reply = replies.begin();
  for (const std::string& operand : distinct) {
    const auto [name, pin] = SplitPin(operand);
    absl::StatusOr<Json>& object = *reply++;
    if (object.ok() && TextAt(*object, "/metadata/uid").starts_with(pin)) {
      objects[name] = *std::move(object);
    } else if (object.ok() || absl::IsNotFound(object.status())) {
      objects[operand] = nullptr;
    } else {
      co_return Cannot("read namespace " + name, object.status());
    }
  }
  co_return objects;
}

std::vector<std::string> NamesOf(const std::vector<NamespaceRef>& namespaces) {
  std::set<std::string> names;
  for (const NamespaceRef& ns : namespaces) names.insert(ns.name);
  return {names.begin(), names.end()};
}

ObjectRef AsObject(const NamespaceRef& ns) {
  return {.type = "namespaces", .name = ns.name, .uid = ns.uid};
}

}  // namespace nsctl::tools
