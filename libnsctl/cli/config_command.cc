// `nsctl config`: the settings in effect, as a config file.
#include <boost/json/parse.hpp>

#include "absl/strings/str_split.h"
#include "commands.h"
#include "output.h"

namespace nsctl::cli {
namespace {

class ConfigCommand final : public Command {
 public:
  CommandSpec Describe() override {
    return {.name = "config",
            .summary = "Print the settings in effect, as a config file",
            .options = {{"--schema", "Print the file's JSON Schema instead", &schema_}},
            .uses_cluster = false,
            .settings = kForAll};
  }

  ExitCode Run(const Invocation& invocation) override {
    if (schema_) {
      PrintLine(SettingsSchema());
      return ExitCode::kSuccess;
    }
    if (invocation.json) {
      PrintJson(boost::json::parse(FormatSettingsAsJson(invocation.settings), {},
                                   {.allow_invalid_utf8 = true}));
      return ExitCode::kSuccess;
    }
    const std::vector<std::string> lines =
        absl::StrSplit(FormatSettings(invocation.settings), '\n', absl::SkipEmpty());
    for (const std::string& line : lines) PrintLine(line);
    return ExitCode::kSuccess;
  }

 private:
  bool schema_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeConfigCommand() { return std::make_unique<ConfigCommand>(); }

}  // namespace nsctl::cli
