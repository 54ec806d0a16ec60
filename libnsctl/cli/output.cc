#include "output.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <yaml-cpp/emitter.h>

#include <boost/json/serialize.hpp>
#include <cstdio>

#include "absl/strings/str_replace.h"
#include "nsctl/text.h"
#include "terminal.h"

namespace nsctl::cli {
namespace {

// A failed write stays on the stream, where main looks for it.
void WriteLine(std::FILE* stream, std::string line) {
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stream);
  std::fflush(stream);
}

bool documents_are_yaml = false;

void EmitDocument(YAML::Emitter& out, const boost::json::value& value) {
  if (const boost::json::object* object = value.if_object()) {
    out << (object->empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& field : *object) EmitDocument(out << std::string(field.key()), field.value());
    out << YAML::EndMap;
  } else if (const boost::json::array* array = value.if_array()) {
    out << (array->empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const boost::json::value& item : *array) EmitDocument(out, item);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    // Unquoted, a namespace called "no" or "1" would be read back as something else.
    out << YAML::DoubleQuoted << std::string(value.get_string());
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << SerializeJson(value);
  }
}

}  // namespace

void PrintLine(std::string_view line, Style style) {
  std::string shown = text::Printable(line);
  if (style != Style::kPlain && WantsColour()) {
    const fmt::text_style look =
        style == Style::kHeading ? fmt::emphasis::bold : fmt::fg(fmt::terminal_color::cyan);
    shown = fmt::format(look, "{}", shown);
  }
  WriteLine(stdout, std::move(shown));
}

void PrintProse(const std::string& line, std::size_t indent) {
  for (const std::string& part : FitToTerminal(text::Printable(line), stdout, indent))
    PrintLine(part);
}

void PrintNote(std::string_view line) { WriteLine(stderr, text::Printable(line)); }

void PrintJson(const boost::json::value& document) {
  if (!documents_are_yaml) return WriteLine(stdout, SerializeJson(document));
  YAML::Emitter out;
  out.SetOutputCharset(YAML::EscapeNonAscii);
  EmitDocument(out, document);
  WriteLine(stdout, absl::StrReplaceAll(out.c_str(), {{"\x7f", "\\x7f"}}));
}

void PrintDocumentsAsYaml() { documents_are_yaml = true; }

std::string SerializeJson(const boost::json::value& document) {
  return text::ReadableJson(boost::json::serialize(document));
}

ExitCode Fail(std::string_view message, ExitCode code) {
  for (const std::string& part : FitToTerminal("nsctl: " + text::Printable(message), stderr))
    PrintNote(part);
  return code;
}

ExitCode Fail(const absl::Status& status, ExitCode code) {
  return Fail(std::string(status.message()), code);
}

ExitCode FailOn(const absl::Status& status) {
  return Fail(status, absl::IsInvalidArgument(status) ? ExitCode::kUsage : ExitCode::kFailure);
}

}  // namespace nsctl::cli
