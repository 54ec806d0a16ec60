// What hangs on a namespace: the cluster-wide objects that go with it, break without it, or stay
// behind. FindSideEffects, Explain and FindOrphans all give these.
#pragma once

#include <string>

#include "nsctl/objects.h"

namespace nsctl {

enum class TieKind {
  // It has an owner reference to the Namespace or to something in it, directly or not.
  kDependent,
  // A PersistentVolume that is claimed from there.
  kVolume,
  // A volume or snapshot, or a class of them, whose driver needs a Secret there.
  kVolumeSecret,
  // These three call a Service there.
  kWebhook,
  kApiService,
  kConversionWebhook,
  // An admission policy's binding that takes its parameter from there.
  kPolicyParameter,
  // A ClusterRoleBinding that names an account there.
  kBinding,
  // A VolumeSnapshotContent or VolumeGroupSnapshotContent that is bound from there.
  kSnapshot,
  // It was installed by a Helm release whose record is there.
  kHelmRelease,
};

enum class Fate { kGoes, kBreaks, kStays };

struct Tie {
  TieKind kind = TieKind::kDependent;
  Fate fate = Fate::kStays;
  // Cluster-wide, so its `ns` is empty.
  ObjectRef object;
  // What it hangs on: a claim, a Service, or the Namespace itself. Its `ns` is always set.
  ObjectRef inside;

  // For people; the wording may change.
  std::string message;
  // What to do once the namespace has gone. The command, if any, applies only to the version of
  // `object` that was read.
  std::string advice;
  SuggestedCommand cure;
};

}  // namespace nsctl
