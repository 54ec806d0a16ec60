#include "harness/shape_files.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/errors.h"
#include "common/fields.h"
#include "common/request.h"
#include "fmt/format.h"
#include "nsctl/text.h"

namespace nsctl::bench {
namespace {

namespace fs = std::filesystem;

bool IsKustomization(const fs::path& file) {
  const fs::path name = file.filename();
  return name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization";
}

// The folder of `file`, as a shell and both tools will take it.
std::string FolderArgument(const fs::path& file) {
  std::string folder = file.has_parent_path() ? file.parent_path().string() : ".";
  if (folder.starts_with('-')) folder = "./" + folder;
  const bool is_plain = std::ranges::all_of(folder, [](char each) {
    return absl::ascii_isalnum(each) || absl::StrContains("/._-", each);
  });
  return is_plain ? folder : "'" + absl::StrReplaceAll(folder, {{"'", R"('\'')"}}) + "'";
}

bool InflatesCharts(const fs::path& kustomization) {
  const auto documents = text::ReadYamlDocuments(kustomization);
  return documents.ok() && !documents->empty() &&
         !ItemsAt(ParseDeepJson(documents->front().json), "/helmCharts").empty();
}

// Read as they are, their files would lack what the tool adds, such as a count of replicas.
void RefuseUnrendered(const std::set<fs::path>& files, const fs::path& top) {
  std::vector<fs::path> sources;
  std::ranges::copy_if(files, std::back_inserter(sources), [](const fs::path& file) {
    return IsKustomization(file) || file.filename() == "Chart.yaml";
  });
  if (sources.empty()) return;
  // The folder's own builds on all the others. Failing that, an overlay builds on a base.
  const auto is_at_top = [&](const fs::path& file) { return file == top / file.filename(); };
  const fs::path source = std::ranges::min(sources, {}, [&](const fs::path& file) {
    return std::tuple(!is_at_top(file), !absl::StrContains(file.string(), "overlay"),
                      std::distance(file.begin(), file.end()));
  });
  const std::string command =
      IsKustomization(source)
          ? fmt::format("kustomize build {}{}", InflatesCharts(source) ? "--enable-helm " : "",
                        FolderArgument(source))
          : fmt::format("helm template {} --include-crds", FolderArgument(source));
  const std::string among = sources.size() > 1 && !is_at_top(source)
                                ? fmt::format(", one of {} under {}", sources.size(), top.string())
                                : "";
  throw BadInput(
      fmt::format("{} is a {}{}; render it first: {} | nsctl bench --shape=-", source.string(),
                  IsKustomization(source) ? "kustomization" : "Helm chart", among, command));
}

// A link to a folder is listed, and not followed.
std::set<fs::path> FilesUnder(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, unreadable), end; !unreadable && entry != end;
       entry.increment(unreadable)) {
    if (entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink() || !entry->is_directory()) {
      files.insert(entry->path());
    }
  }
  if (unreadable) throw BadInput(fmt::format("{}: {}", folder.string(), unreadable.message()));
  return files;
}

}  // namespace

std::set<fs::path> FilesOfShape(const fs::path& path, std::vector<std::string>& notes) {
  std::error_code absent;
  if (!fs::is_directory(path, absent)) {
    if (fs::exists(path, absent)) RefuseUnrendered({path}, path.parent_path());
    return {path};
  }
  const std::set<fs::path> all = FilesUnder(path);
  RefuseUnrendered(all, path);
  std::set<fs::path> manifests;
  std::vector<fs::path> others;
  for (const fs::path& file : all) {
    const fs::path type = file.extension();
    if (type == ".yaml" || type == ".yml" || type == ".json") {
      manifests.insert(file);
    } else if (type != ".md") {
      others.push_back(file);
    }
  }
  if (!others.empty()) {
    notes.push_back(
        fmt::format("left out as not a .yaml, .yml or .json file: {}{}", others.front().string(),
                    others.size() > 1 ? fmt::format(" and {} more", others.size() - 1) : ""));
  }
  return manifests;
}

}  // namespace nsctl::bench
