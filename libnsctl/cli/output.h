// All that a command writes. Text from a cluster cannot steer the terminal or
// forge a line through any of these.
#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "command.h"

namespace nsctl::cli {

// Shown only where colour is wanted.
enum class Style { kPlain, kHeading, kCommand };

// One line on standard output. Control characters, newlines too, are escaped.
void PrintLine(std::string_view line = {}, Style style = Style::kPlain);

// PrintLine, but wrapped between words if standard output is a terminal. Later lines are indented.
void PrintProse(const std::string& line, std::size_t indent = 2);

// One line on standard error, escaped likewise.
void PrintNote(std::string_view line);

// One JSON document on one line of standard output.
void PrintJson(const boost::json::value& document);

// Objects that nsctl has made, as a YAML stream for kubectl.
void PrintManifests(const boost::json::array& objects);

// From now on PrintJson writes YAML.
void PrintDocumentsAsYaml();

// As text::ReadableJson writes it.
std::string SerializeJson(const boost::json::value& document);

// Says "nsctl: <message>" on standard error, wrapped if that is a terminal, and returns `code`.
ExitCode Fail(std::string_view message, ExitCode code = ExitCode::kFailure);
ExitCode Fail(const absl::Status& status, ExitCode code = ExitCode::kFailure);

// A bad argument is a usage error, and anything else a failure.
ExitCode FailOn(const absl::Status& status);

}  // namespace nsctl::cli
