#include "stock/stock_pass.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "fmt/format.h"

namespace nsctl::bench {
namespace {

constexpr std::chrono::seconds kFinalizerEstimate(15);

const boost::json::array& ItemsOf(const boost::json::value& list) {
  static const boost::json::array none;
  const boost::json::array* items = list.at("items").if_array();
  return items != nullptr ? *items : none;
}

class StockPass : public std::enable_shared_from_this<StockPass> {
 public:
  StockPass(StockClient& client, int parallel_types, std::string ns,
            std::function<void(StockPassResult)> done)
      : client_(client),
        parallel_types_(parallel_types),
        path_("/api/v1/namespaces/" + ns),
        ns_(std::move(ns)),
        done_(std::move(done)) {}

  void Start() {
    ReadNamespace([this] {
      client_.Discover(
          [self = shared_from_this()](const StockTypes& types) { self->DeletePods(types); });
    });
  }

 private:
  void Send(Request request, std::function<void(const test::Reply&)> next) {
    client_.Send(std::move(request), [self = shared_from_this(), next = std::move(next)](
                                         const test::Reply& reply) { next(reply); });
  }

  void ReadNamespace(std::function<void()> next) {
    Send(test::JsonRequest(Method::kGet, path_),
         [this, next = std::move(next)](const test::Reply& reply) {
           if (!reply.ok()) return done_({.failed = reply.status != 404});
           object_ = reply.Json();
           next();
         });
  }

  void DeletePods(const StockTypes& types) {
    if (!types) return done_({.failed = true});
    for (const auto& [name, type] : *types) {
      if (name != "pods.")
        todo_.push_back(fmt::format("{}/namespaces/{}/{}", type.version_path, ns_, type.plural));
    }
    Send(test::JsonRequest(Method::kGet, path_ + "/pods"), [this](const test::Reply& reply) {
      if (!reply.ok()) return done_({.failed = true});
      std::chrono::seconds grace{};
      const boost::json::value pods = reply.Json();
      for (const boost::json::value& pod : ItemsOf(pods)) {
        if (const auto* seconds =
                pod.at("spec").as_object().if_contains("terminationGracePeriodSeconds")) {
          grace = std::max(grace, std::chrono::seconds(seconds->as_int64()));
        }
      }
      EmptyCollection(path_ + "/pods", [this, grace] {
        if (objects_left_ == 0) return DeleteMoreTypes();
        result_.estimate = std::max(result_.estimate, grace);
        WriteStatus();
      });
    });
  }

  void DeleteMoreTypes() {
    if (todo_.empty() && types_in_flight_ == 0) return WriteStatus();
    while (!todo_.empty() && types_in_flight_ < parallel_types_) {
      ++types_in_flight_;
      EmptyCollection(todo_.back(), [this] {
        --types_in_flight_;
        DeleteMoreTypes();
      });
      todo_.pop_back();
    }
  }

  void EmptyCollection(const std::string& collection, const std::function<void()>& next) {
    const boost::json::object options{{"propagationPolicy", "Background"}};
    Send(test::JsonRequest(Method::kDelete, collection, options),
         [this, collection, next](const test::Reply& deleted) {
           result_.failed |= !deleted.ok();
           Request list = test::JsonRequest(Method::kGet, collection);
           list.accept = test::kMetadataListAccept;
           Send(std::move(list), [this, next](const test::Reply& listed) {
             result_.failed |= !listed.ok();
             if (listed.ok()) CountLeftovers(listed.Json());
             next();
           });
         });
  }

  void CountLeftovers(const boost::json::value& list) {
    for (const boost::json::value& item : ItemsOf(list)) {
      ++objects_left_;
      if (item.at("metadata").as_object().contains("finalizers"))
        result_.estimate = kFinalizerEstimate;
    }
  }

  // One condition stands for the five: all that costs anything is whether they changed.
  void WriteStatus() {
    const std::string message = fmt::format("{} objects remain", objects_left_);
    if (test::StringAt(object_, "/status/conditions/0/message") == message) return Conclude();
    boost::json::value updated = object_;
    boost::json::array conditions;
    conditions.push_back(boost::json::object{{"type", "NamespaceContentRemaining"},
                                             {"status", objects_left_ > 0 ? "True" : "False"},
                                             {"message", message}});
    updated.at("status").as_object()["conditions"] = std::move(conditions);
    // Stock drops the reply, so its finalize then meets a conflict.
    Send(test::JsonRequest(Method::kPut, path_ + "/status", updated),
         [this](const test::Reply&) { Conclude(); });
  }

  void Conclude() {
    result_.failed |= objects_left_ > 0 && result_.estimate == std::chrono::seconds::zero();
    if (result_.failed || objects_left_ > 0) return done_(result_);
    object_.as_object()["spec"] = boost::json::object();
    Send(test::JsonRequest(Method::kPut, path_ + "/finalize", object_),
         [this](const test::Reply& reply) {
           if (reply.status == 409) return ReadNamespace([this] { Conclude(); });
           done_({.failed = !reply.ok() && reply.status != 404});
         });
  }

  StockClient& client_;
  int parallel_types_;
  std::string path_;
  std::string ns_;
  std::function<void(StockPassResult)> done_;
  boost::json::value object_;
  std::vector<std::string> todo_;
  int types_in_flight_ = 0;
  int objects_left_ = 0;
  StockPassResult result_;
};

}  // namespace

void RunStockPass(StockClient& client, const StockConfig& config, const std::string& ns,
                  std::function<void(StockPassResult)> done) {
  std::make_shared<StockPass>(client, config.parallel_types, ns, std::move(done))->Start();
}

}  // namespace nsctl::bench
