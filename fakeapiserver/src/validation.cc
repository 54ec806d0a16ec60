#include "validation.h"

#include <fmt/format.h>

#include <algorithm>

#include "types/catalog.h"

namespace nsctl::fake {
namespace {

absl::Status NoSuchResource(std::string_view field, std::string_view resource) {
  return absl::InvalidArgumentError(
      fmt::format(R"({}: there is no resource {}; name it in full, as in "replicasets.apps")",
                  field, Quoted(resource)));
}

// A custom type may be installed later, but only in a group with a dot in its name.
absl::Status CheckCouldExist(std::string_view field, std::string_view resource) {
  if (resource.empty() || IsBuiltinName(resource) || std::ranges::count(resource, '.') > 1)
    return absl::OkStatus();
  return NoSuchResource(field, resource);
}

}  // namespace

bool IsBuiltinName(std::string_view resource) {
  static const std::vector<Type> kTypes = BuiltinTypes();
  const std::string_view parent = resource.substr(0, resource.find('/'));
  return resource == "discovery" || resource.starts_with('/') ||
         std::ranges::any_of(kTypes, [&](const Type& type) { return type.resource() == parent; });
}

absl::Status CheckFaults(const FaultConfig& faults) {
  for (const auto& [field, chance] : {std::pair{"server_error", faults.server_error},
                                      {"throttle", faults.throttle},
                                      {"timeout", faults.timeout},
                                      {"reset", faults.reset},
                                      {"cut_body", faults.cut_body},
                                      {"watch_break", faults.watch_break},
                                      {"watch_silence", faults.watch_silence}}) {
    if (!(chance >= 0 && chance <= 1)) {
      return absl::InvalidArgumentError(
          fmt::format("faults.{} must be from 0 to 1, not {}", field, chance));
    }
  }
  absl::Status status;
  for (const Refusal& refusal : faults.refusals)
    status.Update(CheckCouldExist("faults.refusals", refusal.resource));
  for (const DenyingWebhook& webhook : faults.webhooks)
    status.Update(CheckCouldExist("faults.webhooks", webhook.resource));
  return status;
}

absl::Status CheckConfig(const ServerConfig& config) {
  absl::Status status = CheckFaults(config.faults);
  for (const std::string& resource : config.builtin_resources) {
    if (!IsBuiltinName(resource)) status.Update(NoSuchResource("builtin_resources", resource));
  }
  for (const auto& [resource, wait] : config.cost.per_resource)
    status.Update(CheckCouldExist("cost.per_resource", resource));
  return status;
}

}  // namespace nsctl::fake
