// The code that every listed object and every watch event passes through, against a plain
// Boost.JSON parse of the same bytes, in CPU time.
#include <benchmark/benchmark.h>

#include <boost/json/parse.hpp>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "fmt/format.h"
#include "kube/framing.h"
#include "kube/list_reader.h"
#include "nsctl/fake/api_server.h"
#include "nsctl/fake/virtual_clock.h"

namespace nsctl::test {
namespace {

constexpr int kPageItems = 500;

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

// As kube-apiserver 1.34 sent it.
std::string CapturedObject(const std::string& name) {
  std::ifstream file(NSCTL_CAPTURED_OBJECTS "/" + name + ".json");
  std::string object;
  if (!std::getline(file, object)) throw std::runtime_error("cannot read " + name + ".json");
  return object;
}

double CpuSecondsOf(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Times `read`. The yardstick takes turns with it, so that both meet the same machine.
void CompareWithBoost(benchmark::State& state, const std::vector<std::string>& documents,
                      const std::function<void()>& read) {
  double ours = 0;
  double yardstick = 0;
  for ([[maybe_unused]] auto iteration : state) {
    ours += CpuSecondsOf(read);
    state.PauseTiming();
    yardstick += CpuSecondsOf([&] {
      for (const std::string& text : documents) benchmark::DoNotOptimize(boost::json::parse(text));
    });
    // malloc tidies up after Boost's many frees at the next large request. Neither side pays.
    benchmark::DoNotOptimize(std::string(64 << 10, ' '));
    state.ResumeTiming();
  }
  std::int64_t bytes = 0;
  for (const std::string& text : documents) bytes += std::ssize(text);
  state.SetItemsProcessed(state.iterations() * kPageItems);
  state.SetBytesProcessed(state.iterations() * bytes);
  state.counters["times_as_fast_as_boost"] = yardstick / ours;
}

// In pieces the size of a TLS record, as from a socket.
void FeedInRecords(std::string_view bytes, const kube::FrameSink& feed) {
  constexpr std::size_t kRecordBytes = 16384;
  for (std::size_t at = 0; at < bytes.size(); at += kRecordBytes)
    Must(feed(bytes.substr(at, kRecordBytes)));
}

std::string PageOf(const std::string& item) {
  std::string page = R"({"kind":"List","metadata":{"resourceVersion":"9"},"items":[)";
  for (int i = 0; i < kPageItems; ++i) page += (i == 0 ? "" : ",") + item;
  return page + "]}";
}

void ReadListPage(benchmark::State& state, const char* object) {
  const std::string page = PageOf(CapturedObject(object));
  CompareWithBoost(state, {page}, [&] {
    kube::ListReader reader([](const kube::ObjectMeta&, std::string_view) {});
    FeedInRecords(page, [&](std::string_view record) { return reader.Feed(record); });
    Must(reader.Finish().status());
  });
}

void CountListPage(benchmark::State& state, const char* object) {
  const std::string page = PageOf(CapturedObject(object));
  CompareWithBoost(state, {page}, [&] {
    kube::ItemCounter counter;
    FeedInRecords(page, [&](std::string_view record) {
      counter.Feed(record);
      return absl::OkStatus();
    });
    if (counter.count() != kPageItems) throw std::runtime_error("the count is wrong");
  });
}

void ReadWatchEvents(benchmark::State& state, const char* object) {
  const std::vector<std::string> lines(
      kPageItems, R"({"type":"MODIFIED","object":)" + CapturedObject(object) + "}\n");
  std::string stream;
  for (const std::string& line : lines) stream += line;
  kube::Reader reader;
  CompareWithBoost(state, lines, [&] {
    kube::LineSplitter splitter;
    const kube::FrameSink read = [&](std::string_view line) { return reader.Event(line).status(); };
    FeedInRecords(stream, [&](std::string_view record) { return splitter.Feed(record, read); });
  });
}

BENCHMARK_CAPTURE(ReadListPage, pod_metadata, "pod_metadata");
BENCHMARK_CAPTURE(ReadListPage, pod, "pod");
BENCHMARK_CAPTURE(ReadListPage, terminating_namespace, "terminating_namespace");
BENCHMARK_CAPTURE(CountListPage, pod_metadata, "pod_metadata");
BENCHMARK_CAPTURE(ReadWatchEvents, pod_metadata, "pod_metadata");
BENCHMARK_CAPTURE(ReadWatchEvents, pod, "pod");
BENCHMARK_CAPTURE(ReadWatchEvents, terminating_namespace, "terminating_namespace");

void ReadDiscovery(benchmark::State& state) {
  const auto clock = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server(clock);
  for (int i = 0; i < state.range(0); ++i) {
    Must(server.InstallCrd({.group = fmt::format("group{}.example.com", i / 10),
                            .plural = fmt::format("kind{}s", i),
                            .kind = fmt::format("Kind{}", i)}));
  }
  std::string document;
  const Connection connection = server.Connect();
  const Handle request = connection.transport->Send(
      {.target = "/apis",
       .accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"},
      {.on_head = [](const ResponseHead&) {},
       .on_data = [&](std::string_view bytes) { document += bytes; },
       .on_end = Must});
  clock->RunFor(std::chrono::seconds(1));

  kube::Reader reader;
  for ([[maybe_unused]] auto iteration : state) Must(reader.Groups(document).status());
  state.SetBytesProcessed(state.iterations() * std::ssize(document));
}
BENCHMARK(ReadDiscovery)->ArgName("crds")->Arg(0)->Arg(2000);

}  // namespace
}  // namespace nsctl::test
