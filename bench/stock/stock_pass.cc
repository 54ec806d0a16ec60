#include "stock/stock_pass.h"

#include <algorithm>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "common/fields.h"
#include "fmt/format.h"
#include "nsctl/text.h"
#include "stock/stock_conditions.h"

namespace nsctl::bench {
namespace {

constexpr std::chrono::seconds kFinalizerEstimate(15);
constexpr const char* kPodsKey = "pods.";

bool IsUnsupported(const Reply& reply) { return reply.status == 404 || reply.status == 405; }

// After its first read it knows the namespace by name alone, as stock does.
class StockPass : public std::enable_shared_from_this<StockPass> {
 public:
  StockPass(StockClient& client, const StockConfig& config, std::string ns,
            std::function<void(StockPassResult)> done)
      : client_(client),
        config_(config),
        path_("/api/v1/namespaces/" + ns),
        ns_(std::move(ns)),
        done_(std::move(done)) {}

  void Start() {
    ReadNamespace([this] {
      if (StringAt(object_, "/metadata/deletionTimestamp").empty() ||
          ItemsAt(object_, "/spec/finalizers").empty()) {
        return done_({});
      }
      client_.Discover([self = shared_from_this()](std::shared_ptr<const StockDiscovery> found) {
        self->discovery_ = std::move(found);
        self->DeletePods();
      });
    });
  }

 private:
  // The work on one type.
  struct Step {
    std::string key;
    std::string collection;
    std::chrono::seconds estimate{};
    std::function<void()> next;
  };

  void Send(Request request, std::function<void(const Reply&)> next) {
    client_.Send(std::move(request), [self = shared_from_this(),
                                      next = std::move(next)](const Reply& reply) { next(reply); });
  }

  WallTime WallNow() const { return client_.operations().connection().clock->WallNow(); }

  void ReadNamespace(std::function<void()> next) {
    Send(JsonRequest(Method::kGet, path_), [this, next = std::move(next)](const Reply& reply) {
      if (!reply.ok()) return done_({.failed = reply.status != 404});
      object_ = reply.Json();
      next();
    });
  }

  Step StepFor(const std::string& key, std::function<void()> next) const {
    const StockType& type = discovery_->types.at(key);
    return {.key = key,
            .collection = fmt::format("{}/namespaces/{}/{}", type.version_path, ns_, type.plural),
            .next = std::move(next)};
  }

  void DeletePods() {
    findings_.discovery_failure = discovery_->failure;
    for (const auto& [key, type] : discovery_->types) {
      if (key != kPodsKey) todo_.push_back(key);
    }
    if (config_.shuffles_types) ShuffleTypes();
    if (!discovery_->types.contains(kPodsKey)) return DeleteMoreTypes();
    Send(JsonRequest(Method::kGet, path_ + "/pods"), [this](const Reply& reply) {
      Step step = StepFor(kPodsKey, [this] {
        if (findings_.remaining.empty()) return DeleteMoreTypes();
        // Stock leaves early, without the totals.
        findings_.remaining.clear();
        findings_.finalizers.clear();
        WriteStatus();
      });
      if (!reply.ok()) return Fail(step, ErrorText(reply));
      step.estimate = PodEstimate(reply.Json());
      DeleteCollection(step);
    });
  }

  // Written out, because std::shuffle differs between standard libraries.
  void ShuffleTypes() {
    std::mt19937_64 random(client_.operations().Now().time_since_epoch().count());
    for (std::size_t left = todo_.size(); left > 1; --left)
      std::swap(todo_[left - 1], todo_[random() % left]);
  }

  std::chrono::seconds PodEstimate(const boost::json::value& pods) const {
    std::chrono::seconds grace{};
    for (const boost::json::value& pod : ItemsAt(pods, "/items")) {
      const std::string phase = StringAt(pod, "/status/phase");
      const auto* seconds = pod.at("spec").as_object().if_contains("terminationGracePeriodSeconds");
      if (seconds != nullptr && phase != "Succeeded" && phase != "Failed")
        grace = std::max(grace, std::chrono::seconds(seconds->as_int64()));
    }
    const WallTime deleted =
        text::ParseTimestamp(StringAt(object_, "/metadata/deletionTimestamp")).value_or(WallTime());
    return WallNow() - deleted > grace ? std::chrono::seconds::zero() : grace;
  }

  void DeleteMoreTypes() {
    if (todo_.empty() && types_in_flight_ == 0) return WriteStatus();
    for (; !todo_.empty() && types_in_flight_ < config_.parallel_types; todo_.pop_back()) {
      ++types_in_flight_;
      DeleteCollection(StepFor(todo_.back(), [this] {
        --types_in_flight_;
        DeleteMoreTypes();
      }));
    }
  }

  void SendDelete(const std::string& path, std::function<void(const Reply&)> next) {
    const boost::json::object options{{"propagationPolicy", "Background"}};
    Send(JsonRequest(Method::kDelete, path, options), std::move(next));
  }

  void List(const Step& step, std::function<void(const boost::json::array&)> next) {
    Request list = JsonRequest(Method::kGet, step.collection);
    list.accept = kMetadataListAccept;
    Send(std::move(list), [this, step, next = std::move(next)](const Reply& reply) {
      if (IsUnsupported(reply)) return next({});
      if (!reply.ok()) return Fail(step, ErrorText(reply));
      next(ItemsAt(reply.Json(), "/items"));
    });
  }

  void DeleteCollection(const Step& step) {
    const auto one_by_one = [this, step] {
      List(step, [this, step](const boost::json::array& items) { DeleteEach(step, items, 0); });
    };
    if (!discovery_->types.at(step.key).delete_collection) return one_by_one();
    SendDelete(step.collection, [this, step, one_by_one](const Reply& reply) {
      if (IsUnsupported(reply)) return one_by_one();
      if (!reply.ok()) return Fail(step, ErrorText(reply));
      CountLeftovers(step);
    });
  }

  void DeleteEach(const Step& step, const boost::json::array& items, std::size_t index) {
    if (index == items.size()) return CountLeftovers(step);
    SendDelete(step.collection + "/" + StringAt(items[index], "/metadata/name"),
               [this, step, items, index](const Reply& reply) {
                 if (!reply.ok() && !IsUnsupported(reply)) return Fail(step, ErrorText(reply));
                 DeleteEach(step, items, index + 1);
               });
  }

  void CountLeftovers(const Step& step) {
    List(step, [this, step](const boost::json::array& items) {
      std::chrono::seconds estimate = step.estimate;
      for (const boost::json::value& item : items) {
        ++findings_.remaining[step.key];
        for (const boost::json::value& finalizer : ItemsAt(item, "/metadata/finalizers")) {
          ++findings_.finalizers[std::string(finalizer.as_string())];
          if (estimate == std::chrono::seconds::zero()) estimate = kFinalizerEstimate;
        }
      }
      if (items.empty()) return step.next();
      if (estimate == std::chrono::seconds::zero()) {
        const StockType& type = discovery_->types.at(step.key);
        const std::string version = type.version_path.substr(type.version_path.rfind('/') + 1);
        return Fail(
            step, fmt::format("unexpected items still remain in namespace: {} for gvr: "
                              "{}/{}, Resource={}",
                              ns_, step.key.substr(type.plural.size() + 1), version, type.plural));
      }
      estimate_ = std::max(estimate_, estimate);
      step.next();
    });
  }

  void Fail(const Step& step, std::string error) {
    findings_.delete_errors.push_back(std::move(error));
    step.next();
  }

  void WriteStatus() {
    if (!UpdateStockConditions(findings_, WallNow(), object_.as_object())) return Conclude();
    // Stock drops the reply, so its finalize then meets a conflict.
    Send(JsonRequest(Method::kPut, path_ + "/status", object_),
         [this](const Reply&) { Conclude(); });
  }

  void Conclude() {
    const bool failed = !findings_.discovery_failure.empty() || !findings_.delete_errors.empty();
    if (failed || estimate_ > std::chrono::seconds::zero()) return done_({failed, estimate_});
    Finalize();
  }

  void Finalize() {
    boost::json::array others;
    for (const boost::json::value& finalizer : ItemsAt(object_, "/spec/finalizers")) {
      if (finalizer != "kubernetes") others.push_back(finalizer);
    }
    object_.as_object()["spec"] = boost::json::object{{"finalizers", std::move(others)}};
    Send(JsonRequest(Method::kPut, path_ + "/finalize", object_), [this](const Reply& reply) {
      if (reply.status != 409) return done_({.failed = !reply.ok() && reply.status != 404});
      ReadNamespace([this, uid = StringAt(object_, "/metadata/uid")] {
        if (StringAt(object_, "/metadata/uid") != uid) return done_({.failed = true});
        Finalize();
      });
    });
  }

  StockClient& client_;
  StockConfig config_;
  std::string path_;
  std::string ns_;
  std::function<void(StockPassResult)> done_;
  boost::json::value object_;
  std::shared_ptr<const StockDiscovery> discovery_;
  std::vector<std::string> todo_;
  int types_in_flight_ = 0;
  StockFindings findings_;
  std::chrono::seconds estimate_{};
};

}  // namespace

void RunStockPass(StockClient& client, const StockConfig& config, const std::string& ns,
                  std::function<void(StockPassResult)> done) {
  std::make_shared<StockPass>(client, config, ns, std::move(done))->Start();
}

}  // namespace nsctl::bench
