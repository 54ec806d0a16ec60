// The log of `nsctl run`: one line an event, on standard error.
#pragma once

#include <boost/json/object.hpp>
#include <memory>
#include <string_view>

#include "../settings.h"

namespace spdlog {
class logger;
}

namespace nsctl::cli {

// Safe to use from any thread.
class Log {
 public:
  Log(LogFormat format, LogLevel level);

  bool Wants(LogLevel level) const { return level >= level_; }

  // `message` is a fixed phrase; whatever varies goes in `fields`, which are escaped.
  void Write(LogLevel level, std::string_view message, const boost::json::object& fields = {});

 private:
  LogFormat format_;
  LogLevel level_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace nsctl::cli
