#include "api/api_request.h"

#include <fmt/format.h>

#include <charconv>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "types/catalog.h"

namespace nsctl::fake {
namespace {

std::string PercentDecoded(absl::string_view text, bool plus_is_space) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned byte = 0;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(text.data() + i + 1, text.data() + i + 3, byte, 16).ptr ==
            text.data() + i + 3) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += plus_is_space && text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

Verb VerbOf(const ApiRequest& request) {
  const bool on_collection = !request.plural.empty() && request.name.empty();
  switch (request.http.method) {
    case Method::kPost:
      return Verb::kCreate;
    case Method::kPut:
      return Verb::kUpdate;
    case Method::kPatch:
      return Verb::kPatch;
    case Method::kDelete:
      return on_collection ? Verb::kDeleteCollection : Verb::kDelete;
    case Method::kGet:
      break;
  }
  if (!on_collection) return Verb::kGet;
  return request.Flag("watch") ? Verb::kWatch : Verb::kList;
}

}  // namespace

ApiRequest ApiRequest::Parse(Request http, std::shared_ptr<Client> client) {
  ApiRequest request{.http = std::move(http), .client = std::move(client)};
  using Halves = std::pair<absl::string_view, absl::string_view>;
  const Halves target = absl::StrSplit(request.http.target, absl::MaxSplits('?', 1));
  for (const absl::string_view parameter : absl::StrSplit(target.second, '&', absl::SkipEmpty())) {
    const Halves pair = absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    request.query.emplace(PercentDecoded(pair.first, true), PercentDecoded(pair.second, true));
  }

  const std::vector<absl::string_view> path = absl::StrSplit(target.first, '/', absl::SkipEmpty());
  std::size_t at = 0;
  const auto next = [&] { return at < path.size() ? PercentDecoded(path[at++], false) : ""; };
  request.root = next();
  if (request.root == "api" || request.root == "apis") {
    if (request.root == "apis") request.group = next();
    request.version = next();
    if (at + 2 < path.size() && path[at] == "namespaces" && path[at + 2] != "status" &&
        path[at + 2] != "finalize") {
      ++at;
      request.ns = next();
    }
    request.plural = next();
    request.name = next();
    request.subresource = next();
    while (at < path.size()) request.subresource += "/" + next();
    request.resource =
        request.plural.empty() ? "discovery" : ResourceName(request.group, request.plural);
    if (!request.subresource.empty()) request.resource += "/" + request.subresource;
  } else {
    request.resource = "/" + request.root;
  }
  request.verb = VerbOf(request);
  return request;
}

std::string ApiRequest::Query(std::string_view key) const {
  const auto found = query.find(key);
  return found != query.end() ? found->second : "";
}

bool ApiRequest::Flag(std::string_view key) const {
  const auto found = query.find(key);
  return found != query.end() && found->second != "false" && found->second != "0";
}

std::optional<std::int64_t> ApiRequest::Number(std::string_view key) const {
  const std::string text = Query(key);
  if (text.empty()) return std::nullopt;
  std::int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) {
    throw BadRequest(fmt::format("{}: {} is not a number", key, Quoted(text)));
  }
  return number;
}

}  // namespace nsctl::fake
