// Which files a shape's path stands for.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace nsctl::bench {

// A folder stands for the YAML and JSON files under it, and gets a note for the others. A
// kustomization or a Helm chart is refused by BadInput, with the command that renders it.
std::set<std::filesystem::path> FilesOfShape(const std::filesystem::path& path,
                                             std::vector<std::string>& notes);

}  // namespace nsctl::bench
