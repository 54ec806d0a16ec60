// `nsctl fence`: the admission policy and binding that make a reused name safe.
#include <yaml-cpp/yaml.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "absl/strings/str_split.h"
#include "commands.h"
#include "kube/fence.h"
#include "output.h"

namespace nsctl::cli {
namespace {

// The fence's only scalars are strings.
void EmitYaml(YAML::Emitter& out, const boost::json::value& value) {
  if (const boost::json::object* object = value.if_object()) {
    out << (object->empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& [key, field] : *object) EmitYaml(out << std::string(key), field);
    out << YAML::EndMap;
  } else if (const boost::json::array* array = value.if_array()) {
    out << (array->front().is_string() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const boost::json::value& item : *array) EmitYaml(out, item);
    out << YAML::EndSeq;
  } else {
    out << std::string(value.as_string());
  }
}

class FenceCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "fence",
            .summary = "Print the admission policy that protects reused namespace names",
            .uses_cluster = false};
  }

  ExitCode Run(const Invocation& invocation) override {
    const kube::Fence fence = kube::FenceObjects();
    const boost::json::array objects = {fence.policy, fence.binding};
    if (invocation.json) {
      PrintJson({{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}});
      return ExitCode::kSuccess;
    }
    YAML::Emitter out;
    for (const boost::json::value& object : objects) EmitYaml(out << YAML::BeginDoc, object);
    for (const absl::string_view line : absl::StrSplit(out.c_str(), '\n')) {
      PrintLine(std::string(line));
    }
    return ExitCode::kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> MakeFenceCommand() { return std::make_unique<FenceCommand>(); }

}  // namespace nsctl::cli
