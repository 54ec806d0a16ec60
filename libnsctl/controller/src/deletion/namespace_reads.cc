#include "deletion/namespace_reads.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/abbreviate.h"
#include "nsctl/text.h"

namespace nsctl::deletion {

absl::Status ValidateNamespaceName(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  if (!name.empty() && name.size() <= 63 && name.front() != '-' && name.back() != '-' &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(fmt::format("\"{}\" is not a valid namespace name",
                                                text::Printable(text::Abbreviate(name, 80))));
}

Task<std::vector<absl::StatusOr<Json>>> GetNamespaces(TaskClient& client,
                                                      const std::vector<std::string>& names) {
  std::vector<kube::Call> reads;
  reads.reserve(names.size());
  for (const std::string& name : names) {
    reads.push_back({.request = {.target = kube::NamespacePath(name)}});
  }
  co_return co_await client.SendAll(reads);
}

Task<absl::StatusOr<Json>> ReadAgain(TaskClient& client, const NamespaceRef& ns) {
  absl::StatusOr<Json> object = co_await client.Get(kube::NamespacePath(ns.name));
  if (object.ok() && !ns.uid.empty() && TextAt(*object, "/metadata/uid") != ns.uid) {
    co_return absl::NotFoundError("its name has been reused");
  }
  co_return std::move(object);
}

kube::Labels LabelsOf(const Json& object) {
  kube::Labels labels;
  const Json* found = Find(object, "/metadata/labels");
  if (found == nullptr || !found->is_object()) return labels;
  for (const auto& label : found->get_object()) {
    labels.emplace(label.key(), TextAt(label.value(), ""));
  }
  return labels;
}

}  // namespace nsctl::deletion
