#include "net/auth/credential.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"

namespace nsctl::auth {

absl::StatusOr<std::string> CleanToken(std::string token) {
  if (token.starts_with("\xEF\xBB\xBF")) token.erase(0, 3);
  absl::StripAsciiWhitespace(&token);
  if (std::ranges::any_of(token, [](char c) { return absl::ascii_iscntrl(c); })) {
    return absl::InvalidArgumentError("the token holds a line break or a control character");
  }
  return token;
}

absl::StatusOr<std::string> ReadTokenFile(const std::filesystem::path& path) {
  const auto refuse = [&path](absl::string_view cause) {
    return absl::InvalidArgumentError(
        absl::StrCat("token file ", absl::Utf8SafeCHexEscape(path.string()), ": ", cause));
  };
  // A pipe cannot be read again, and could block for ever.
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) return refuse("not a regular file");
  absl::StatusOr<std::string> token = text::ReadSmallFile(path, kMaxCredentialBytes);
  if (!token.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("token file ", token.status().message()));
  }
  token = CleanToken(*std::move(token));
  if (!token.ok()) return refuse(token.status().message());
  if (token->empty()) return refuse("empty");
  return token;
}

}  // namespace nsctl::auth
