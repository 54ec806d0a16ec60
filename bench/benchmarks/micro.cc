// The code that every listed object and every watch event passes through, in real time.
#include <benchmark/benchmark.h>

#include <string>
#include <string_view>

#include "fmt/format.h"
#include "kube/framing.h"
#include "kube/reader.h"
#include "simulated/rig.h"

namespace nsctl::bench {
namespace {

constexpr int kPageItems = 500;

std::string MetadataItem(int index) {
  return fmt::format(
      R"({{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":{{"name":"secret-{0}",)"
      R"("namespace":"e2e-{0}","uid":"6f1c2a9e-55d3-4b7a-9c0e-{0:012}","resourceVersion":"{0}",)"
      R"("creationTimestamp":"2026-01-01T00:00:00Z","managedFields":[{{"manager":"e2e.test",)"
      R"("operation":"Update","apiVersion":"v1","time":"2026-01-01T00:00:00Z","fieldsType":"FieldsV1",)"
      R"("fieldsV1":{{"f:data":{{".":{{}},"f:value":{{}}}},"f:type":{{}}}}}}]}}}})",
      index);
}

// In pieces the size of a TLS record, as from a socket.
template <typename Splitter>
void FeedInRecords(Splitter& splitter, std::string_view bytes, const kube::FrameSink& sink) {
  constexpr std::size_t kRecordBytes = 16384;
  for (std::size_t at = 0; at < bytes.size(); at += kRecordBytes)
    Must(splitter.Feed(bytes.substr(at, kRecordBytes), sink));
}

void ReadListPage(benchmark::State& state) {
  std::string page =
      R"({"kind":"PartialObjectMetadataList","metadata":{"resourceVersion":"9"},"items":[)";
  for (int i = 0; i < kPageItems; ++i) page += (i == 0 ? "" : ",") + MetadataItem(i);
  page += "]}";
  kube::Reader reader;
  for ([[maybe_unused]] auto iteration : state) {
    kube::ListSplitter splitter;
    FeedInRecords(splitter, page,
                  [&](std::string_view item) { return reader.Object(item).status(); });
    Must(splitter.Envelope().status());
  }
  state.SetItemsProcessed(state.iterations() * kPageItems);
  state.SetBytesProcessed(state.iterations() * std::ssize(page));
}
BENCHMARK(ReadListPage)->Name("Micro/ReadListPage");

void ReadWatchEvents(benchmark::State& state) {
  std::string stream;
  for (int i = 0; i < kPageItems; ++i)
    stream += fmt::format("{{\"type\":\"MODIFIED\",\"object\":{}}}\n", MetadataItem(i));
  kube::Reader reader;
  for ([[maybe_unused]] auto iteration : state) {
    kube::LineSplitter splitter;
    FeedInRecords(splitter, stream,
                  [&](std::string_view line) { return reader.Event(line).status(); });
  }
  state.SetItemsProcessed(state.iterations() * kPageItems);
  state.SetBytesProcessed(state.iterations() * std::ssize(stream));
}
BENCHMARK(ReadWatchEvents)->Name("Micro/ReadWatchEvents");

void ReadDiscovery(benchmark::State& state) {
  const auto clock = std::make_shared<fake::VirtualClock>();
  fake::ApiServer server(clock);
  for (int i = 0; i < state.range(0); ++i) {
    Must(server.InstallCrd({.group = fmt::format("group{}.example.com", i / 10),
                            .plural = fmt::format("kind{}s", i),
                            .kind = fmt::format("Kind{}", i)}));
  }
  std::string document;
  Operations operations(server.Connect());
  operations.Send(
      {.target = "/apis",
       .accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"},
      [&](const Reply& reply) { document = reply.body; });
  clock->RunFor(std::chrono::seconds(1));

  kube::Reader reader;
  for ([[maybe_unused]] auto iteration : state) Must(reader.Groups(document).status());
  state.SetBytesProcessed(state.iterations() * std::ssize(document));
}
BENCHMARK(ReadDiscovery)->Name("Micro/ReadDiscovery")->ArgName("crds")->Arg(0)->Arg(2000);

}  // namespace
}  // namespace nsctl::bench
