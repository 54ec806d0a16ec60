#include "output.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <yaml-cpp/emitter.h>

#include <boost/json/serialize.hpp>
#include <cstdio>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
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

enum class YamlStyle {
  // Every string is quoted, or a namespace called "no" or "1" would be read as something else.
  kData,
  // As people write one: a list of strings on one line, and quotes only around several words.
  kManifest,
};

void EmitYaml(YAML::Emitter& out, const boost::json::value& value, YamlStyle style) {
  const bool is_manifest = style == YamlStyle::kManifest;
  if (const boost::json::object* object = value.if_object()) {
    out << (object->empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& [key, field] : *object) EmitYaml(out << std::string(key), field, style);
    out << YAML::EndMap;
  } else if (const boost::json::array* array = value.if_array()) {
    const bool on_one_line = array->empty() || (is_manifest && array->front().is_string());
    out << (on_one_line ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const boost::json::value& item : *array) EmitYaml(out, item, style);
    out << YAML::EndSeq;
  } else if (const boost::json::string* string = value.if_string()) {
    // Quoted, an expression can take any user's name, as the chart gives it one.
    if (!is_manifest || string->find(' ') != boost::json::string::npos) out << YAML::DoubleQuoted;
    out << std::string(*string);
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
  EmitYaml(out, document, YamlStyle::kData);
  WriteLine(stdout, absl::StrReplaceAll(out.c_str(), {{"\x7f", "\\x7f"}}));
}

void PrintManifests(const boost::json::array& objects) {
  YAML::Emitter out;
  for (const boost::json::value& object : objects) {
    EmitYaml(out << YAML::BeginDoc, object, YamlStyle::kManifest);
  }
  for (const absl::string_view line : absl::StrSplit(out.c_str(), '\n')) {
    PrintLine(std::string(line));
  }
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
