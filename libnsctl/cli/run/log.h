// The log of `nsctl run`: one line an event, on standard error.
#pragma once

#include <boost/json/object.hpp>
#include <cstddef>
#include <memory>
#include <string_view>

#include "nsctl/settings.h"

namespace spdlog {
class logger;
}

namespace nsctl::cli {

// Safe to use from any thread. Writing never waits: a thread of its own feeds standard error, and
// if nobody reads that, the oldest lines are dropped and counted.
class Log {
 public:
  Log(LogFormat format, LogLevel level);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  // Gives the reader a few seconds to take the last lines.
  ~Log();

  bool Wants(LogLevel level) const { return level >= level_; }

  // `message` is a fixed phrase; whatever varies goes in `fields`, which are escaped.
  void Write(LogLevel level, std::string_view message, const boost::json::object& fields = {});

  std::size_t DroppedLines() const;

 private:
  class Sink;

  LogFormat format_;
  LogLevel level_;
  std::shared_ptr<Sink> sink_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace nsctl::cli
