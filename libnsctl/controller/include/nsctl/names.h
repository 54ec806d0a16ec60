// Enum values as nsctl writes them in JSON, logs and metrics: "request_failed", "dead_api".
#pragma once

#include <string_view>

#include "nsctl/explanation.h"
#include "nsctl/objects.h"
#include "nsctl/observer.h"
#include "nsctl/settings.h"

namespace nsctl {

// A name never changes, and is a literal. It is empty for a number that is no enumerator.
std::string_view NameOf(BlockReason reason);
std::string_view NameOf(Outcome outcome);
std::string_view NameOf(Stage stage);
std::string_view NameOf(BlockerKind kind);
std::string_view NameOf(Explanation::State state);
std::string_view NameOf(Change::Result result);
std::string_view NameOf(TieKind kind);
std::string_view NameOf(Fate fate);
std::string_view NameOf(LogFormat format);
std::string_view NameOf(LogLevel level);

}  // namespace nsctl
