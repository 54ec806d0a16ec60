// The code that every listed object and every watch event passes through, in real time.
#include <benchmark/benchmark.h>

#include <stdexcept>
#include <string>
#include <string_view>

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
void FeedInRecords(std::string_view bytes, const kube::FrameSink& feed) {
  constexpr std::size_t kRecordBytes = 16384;
  for (std::size_t at = 0; at < bytes.size(); at += kRecordBytes)
    Must(feed(bytes.substr(at, kRecordBytes)));
}

void ReadListPage(benchmark::State& state) {
  std::string page =
      R"({"kind":"PartialObjectMetadataList","metadata":{"resourceVersion":"9"},"items":[)";
  for (int i = 0; i < kPageItems; ++i) page += (i == 0 ? "" : ",") + MetadataItem(i);
  page += "]}";
  for ([[maybe_unused]] auto iteration : state) {
    kube::ListReader reader([](const kube::ObjectMeta&, std::string_view) {});
    FeedInRecords(page, [&](std::string_view record) { return reader.Feed(record); });
    Must(reader.Finish().status());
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
    const kube::FrameSink read = [&](std::string_view line) { return reader.Event(line).status(); };
    FeedInRecords(stream, [&](std::string_view record) { return splitter.Feed(record, read); });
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
BENCHMARK(ReadDiscovery)->Name("Micro/ReadDiscovery")->ArgName("crds")->Arg(0)->Arg(2000);

}  // namespace
}  // namespace nsctl::test
