// A failed reply as an absl::Status. What the reply meant is worked out once, and travels with the
// status, also through text::Cannot.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nsctl::kube {

// "403 Forbidden: <detail>".
absl::Status HttpError(int code, std::string_view detail);

// For a reply to `target`, whose `body` may be a Status document.
absl::Status ErrorOfReply(std::string_view target, int code, std::string_view body);

// Zero if the status is not that of an HTTP failure.
int HttpCodeOf(const absl::Status& status);

inline bool IsForbidden(const absl::Status& status) { return HttpCodeOf(status) == 403; }

// The authorizer's own sentence, if it refused the user: User "job" cannot list resource "pods". An
// admission webhook or policy can answer 403 too, which is not a missing right.
std::optional<std::string> MissingRightIn(const absl::Status& status);

// A 404 from the apiserver, whatever it is about, and not from a proxy in front of it.
bool SaysNotFound(const absl::Status& status);

// Such a 404 that names the very object that was asked for. Nothing else shows that it is absent.
bool SaysObjectIsGone(const absl::Status& status);

// Such a 404 that names no object.
bool SaysPathIsNotServed(const absl::Status& status);

// Makes NotFound Unknown, for a caller that would take it to mean that an object is absent.
absl::Status AsNoProofOfAbsence(const absl::Status& status);

// A 429 that asks for less load, and does not come from one type's cache that cannot start.
bool SaysOverloaded(const absl::Status& status);

}  // namespace nsctl::kube
