#include "storage/object.h"

#include <fmt/format.h>

namespace nsctl::fake {
namespace {

std::string MembersOf(const json::object& object) {
  if (object.empty()) return {};
  std::string text = json::serialize(object);
  text.front() = ',';
  text.pop_back();
  return text;
}

}  // namespace

std::shared_ptr<const Content> Content::From(json::object document) {
  auto content = std::make_shared<Content>();
  content->finalizers = TextsAt(document, "metadata.finalizers");
  content->phase = TextAt(document, "status.phase");
  content->node_name = TextAt(document, "spec.nodeName");
  content->reason = TextAt(document, "reason");
  if (const json::object* labels = At(document, "metadata.labels").if_object()) {
    for (const auto& label : *labels) {
      if (!label.value().is_string()) continue;
      content->labels.emplace(label.key(), std::string(label.value().get_string()));
    }
  }

  json::object& metadata = Child(document, "metadata");
  for (const char* owned_by_server :
       {"name", "namespace", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp",
        "deletionGracePeriodSeconds"}) {
    metadata.erase(owned_by_server);
  }
  SetTexts(metadata, "finalizers", content->finalizers);
  content->metadata_members = MembersOf(metadata);
  for (const char* key : {"metadata", "kind", "apiVersion"}) document.erase(key);
  content->other_members = MembersOf(document);
  return content;
}

std::string Object::Uid() const { return fmt::format("{0:08x}-0000-4000-8000-{0:012x}", serial); }

void Object::AppendTo(std::string& out, std::string_view type_members, bool metadata_only) const {
  out.append("{").append(type_members).append(R"("metadata":{"name":)").append(Quoted(name));
  if (!ns.empty()) out.append(R"(,"namespace":")").append(ns).append("\"");
  out.append(R"(,"uid":")").append(Uid());
  out.append(R"(","resourceVersion":")").append(std::to_string(revision));
  out.append(R"(","creationTimestamp":")").append(Timestamp(created)).append("\"");
  if (deleted) out.append(R"(,"deletionTimestamp":")").append(Timestamp(*deleted)).append("\"");
  if (grace) out.append(R"(,"deletionGracePeriodSeconds":)").append(std::to_string(grace->count()));
  out.append(content->metadata_members).append("}");
  if (!metadata_only) out.append(content->other_members);
  out.append("}");
}

json::object Object::Document() const {
  std::string text;
  AppendTo(text, {}, false);
  return ParseObject(text);
}

}  // namespace nsctl::fake
