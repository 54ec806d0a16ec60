// What a Namespace object says, beyond its ObjectMeta.
#pragma once

#include <string>
#include <vector>

#include "kube/label_selector.h"

namespace nsctl::kube {

struct NamespaceCondition {
  std::string type;
  std::string status;
  std::string message;

  bool operator==(const NamespaceCondition&) const = default;
};

// An entry of managedFields that owns some of status.conditions.
struct ConditionWriter {
  std::string manager;
  // When it last changed a field, in RFC 3339; empty if the entry does not say.
  std::string time;
  // The types of the conditions that it owns a part of.
  std::vector<std::string> types;

  bool operator==(const ConditionWriter&) const = default;
};

struct NamespaceState {
  std::string uid;
  Labels labels;
  // spec.finalizers contains kKubernetesFinalizer.
  bool has_kubernetes_finalizer = false;
  // Its deletionTimestamp.
  std::string deleted_at;
  // A finalizer that would keep the Namespace even without the "kubernetes" one.
  std::string other_finalizer;
  std::vector<std::string> spec_finalizers;
  std::vector<std::string> metadata_finalizers;
  std::vector<NamespaceCondition> conditions;
  std::vector<ConditionWriter> condition_writers;

  bool operator==(const NamespaceState&) const = default;
};

}  // namespace nsctl::kube
