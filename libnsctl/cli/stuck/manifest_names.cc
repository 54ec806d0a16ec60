#include "manifest_names.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "base/manifests.h"

namespace nsctl::cli {
namespace {

namespace fs = std::filesystem;

struct Declared {
  std::string place;
  std::string kind;
  std::string name;
  std::string ns;
  bool is_namespace = false;
};

std::string StringIn(const boost::json::value& object, std::string_view pointer) {
  boost::system::error_code absent;
  const boost::json::value* const found = object.find_pointer(pointer, absent);
  return found != nullptr && found->is_string() ? std::string(found->get_string()) : "";
}

// As with kubectl, a folder stands for the manifests directly in it.
std::set<fs::path> FilesAt(const fs::path& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return {path};
  std::set<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(path, error)) {
    const fs::path type = file.extension();
    if (type == ".yaml" || type == ".yml" || type == ".json") files.insert(file);
  }
  return files;
}

absl::Status ReadDeclared(const fs::path& file, std::vector<Declared>& objects) {
  const auto documents = text::ReadYamlDocuments(file);
  if (!documents.ok()) return absl::InvalidArgumentError(documents.status().message());
  return text::ForEachManifest(
      file, *documents, [&](const std::string& place, const boost::json::value& object) {
        const std::string kind = StringIn(object, "/kind");
        objects.push_back({place, kind, StringIn(object, "/metadata/name"),
                           StringIn(object, "/metadata/namespace"),
                           kind == "Namespace" && StringIn(object, "/apiVersion") == "v1"});
      });
}

}  // namespace

absl::StatusOr<std::vector<std::string>> NamespacesInManifests(
    const std::vector<std::string>& paths) {
  std::vector<Declared> objects;
  for (const std::string& path : paths) {
    const std::size_t before = objects.size();
    for (const fs::path& file : FilesAt(path)) {
      if (absl::Status status = ReadDeclared(file, objects); !status.ok()) return status;
    }
    // As when the command that was to write it failed.
    if (objects.size() == before)
      return absl::InvalidArgumentError(path + ": it holds no manifest");
  }
  std::set<std::string> names;
  for (const Declared& object : objects) {
    if (object.is_namespace) names.insert(object.name);
  }
  for (const Declared& object : objects) {
    const auto refuse = [&](const std::string& cause) {
      return absl::InvalidArgumentError(fmt::format("{}: {}", object.place, cause));
    };
    if (object.kind.empty()) return refuse("kind is missing, or is not text");
    if (object.is_namespace && object.name.empty())
      return refuse("metadata.name is missing, or is not text");
    if (!object.is_namespace && (object.ns.empty() || !names.contains(object.ns))) {
      return refuse(
          fmt::format("{} \"{}\" is neither a v1 Namespace nor in one of those given; delete such "
                      "objects with kubectl",
                      object.kind, object.name));
    }
  }
  return std::vector(names.begin(), names.end());
}

}  // namespace nsctl::cli
