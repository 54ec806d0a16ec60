// Saved results. A file holds one as ToJson writes it, or a list of them.
#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <string>
#include <vector>

#include "nsctl/bench.h"

namespace nsctl::bench {

// JSON or YAML, of this release or an earlier one. Throws BadInput, with the file and the line.
std::vector<Result> LoadResults(const std::filesystem::path& path);

// As text::ReadableJson writes it.
std::string PlainJson(const boost::json::value& value);

// For Result::machine, since races at different scales cannot be compared.
std::string AtScale(const std::string& machine, double scale);

}  // namespace nsctl::bench
