#include "encoding/protobuf.h"

#include <algorithm>
#include <map>
#include <span>

#include "absl/strings/escaping.h"
#include "encoding/api_error.h"

namespace nsctl::fake {
namespace {

struct WireField {
  std::uint64_t number = 0;
  std::uint64_t integer = 0;
  std::string_view bytes;
};

std::uint64_t TakeVarint(std::string_view& input) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !input.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(input.front());
    input.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw BadRequest("the body is not valid protobuf");
}

std::vector<WireField> WireFields(std::string_view input) {
  constexpr unsigned kVarint = 0;
  constexpr unsigned kLengthDelimited = 2;
  std::vector<WireField> fields;
  while (!input.empty()) {
    const std::uint64_t tag = TakeVarint(input);
    WireField field{.number = tag >> 3, .integer = TakeVarint(input)};
    if ((tag & 7) == kLengthDelimited && field.integer <= input.size()) {
      field.bytes = input.substr(0, field.integer);
      input.remove_prefix(field.integer);
    } else if ((tag & 7) != kVarint) {
      throw BadRequest("the body is not valid protobuf");
    }
    fields.push_back(field);
  }
  return fields;
}

WireField WireFieldNumbered(std::string_view message, std::uint64_t number) {
  for (const WireField& field : WireFields(message)) {
    if (field.number == number) return field;
  }
  return {};
}

enum class Shape { kText, kTexts, kFlag, kTime, kTextMap, kBytesMap, kMessage, kMessages };

struct SchemaField {
  std::uint64_t number;
  const char* name;
  Shape shape = Shape::kText;
  std::span<const SchemaField> members;
};

constexpr SchemaField kOwnerSchema[] = {{1, "kind"},
                                        {3, "name"},
                                        {4, "uid"},
                                        {5, "apiVersion"},
                                        {6, "controller", Shape::kFlag},
                                        {7, "blockOwnerDeletion", Shape::kFlag}};
constexpr SchemaField kMetadataSchema[] = {{1, "name"},
                                           {2, "generateName"},
                                           {3, "namespace"},
                                           {5, "uid"},
                                           {6, "resourceVersion"},
                                           {11, "labels", Shape::kTextMap},
                                           {12, "annotations", Shape::kTextMap},
                                           {13, "ownerReferences", Shape::kMessages, kOwnerSchema},
                                           {14, "finalizers", Shape::kTexts}};
constexpr SchemaField kMetadataField = {1, "metadata", Shape::kMessage, kMetadataSchema};
constexpr SchemaField kConditionSchema[] = {{1, "type"},
                                            {2, "status"},
                                            {4, "lastTransitionTime", Shape::kTime},
                                            {5, "reason"},
                                            {6, "message"}};
constexpr SchemaField kNamespaceSpecSchema[] = {{1, "finalizers", Shape::kTexts}};
constexpr SchemaField kNamespaceStatusSchema[] = {
    {1, "phase"}, {2, "conditions", Shape::kMessages, kConditionSchema}};
constexpr SchemaField kNamespaceSchema[] = {kMetadataField,
                                            {2, "spec", Shape::kMessage, kNamespaceSpecSchema},
                                            {3, "status", Shape::kMessage, kNamespaceStatusSchema}};
constexpr SchemaField kConfigMapSchema[] = {kMetadataField,
                                            {2, "data", Shape::kTextMap},
                                            {3, "binaryData", Shape::kBytesMap},
                                            {4, "immutable", Shape::kFlag}};
constexpr SchemaField kSecretSchema[] = {kMetadataField,
                                         {2, "data", Shape::kBytesMap},
                                         {3, "type"},
                                         {4, "stringData", Shape::kTextMap},
                                         {5, "immutable", Shape::kFlag}};

json::object DecodeMessage(std::string_view message, std::span<const SchemaField> schema) {
  json::object object;
  for (const WireField& wire : WireFields(message)) {
    const auto field = std::find_if(schema.begin(), schema.end(), [&](const SchemaField& known) {
      return known.number == wire.number;
    });
    if (field == schema.end()) continue;
    const auto append = [&](json::value item) {
      object.emplace(field->name, json::array())
          .first->value()
          .get_array()
          .push_back(std::move(item));
    };
    switch (field->shape) {
      case Shape::kText:
        if (!wire.bytes.empty()) object[field->name] = wire.bytes;
        break;
      case Shape::kTexts:
        append(json::value(wire.bytes));
        break;
      case Shape::kFlag:
        object[field->name] = wire.integer != 0;
        break;
      case Shape::kTime:
        object[field->name] = Timestamp(WallTime(std::chrono::seconds(
            static_cast<std::uint32_t>(WireFieldNumbered(wire.bytes, 1).integer))));
        break;
      case Shape::kTextMap:
      case Shape::kBytesMap: {
        const std::string value(WireFieldNumbered(wire.bytes, 2).bytes);
        Child(object, field->name)[WireFieldNumbered(wire.bytes, 1).bytes] =
            field->shape == Shape::kTextMap ? value : absl::Base64Escape(value);
        break;
      }
      case Shape::kMessage:
        object[field->name] = DecodeMessage(wire.bytes, field->members);
        break;
      case Shape::kMessages:
        append(DecodeMessage(wire.bytes, field->members));
        break;
    }
  }
  return object;
}

}  // namespace

json::object ParseProtobuf(std::string_view body) {
  static const std::map<std::string_view, std::span<const SchemaField>> kSchemas = {
      {"Namespace", kNamespaceSchema}, {"ConfigMap", kConfigMapSchema}, {"Secret", kSecretSchema}};
  constexpr std::string_view kMagic("k8s\0", 4);
  if (!body.starts_with(kMagic)) throw BadRequest("the body is not valid protobuf");
  body.remove_prefix(kMagic.size());
  const std::string_view kind = WireFieldNumbered(WireFieldNumbered(body, 1).bytes, 2).bytes;
  const auto schema = kSchemas.find(kind);
  if (schema == kSchemas.end())
    throw Unimplemented("protobuf for " + Quoted(kind) + "; send JSON", 415);
  json::object document = DecodeMessage(WireFieldNumbered(body, 2).bytes, schema->second);
  document["kind"] = kind;
  // Strings that are not UTF-8 must be refused here, not stored.
  return ParseObject(json::serialize(document));
}

}  // namespace nsctl::fake
