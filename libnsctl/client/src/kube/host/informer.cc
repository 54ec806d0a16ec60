#include <set>

#include "base/backoff.h"
#include "nsctl/client.h"

namespace nsctl {

// Whatever calls a handler holds on to the loop, since the handler may destroy the Informer.
class Informer::Loop : public std::enable_shared_from_this<Loop> {
 public:
  Loop(Client client, Resource resource, ListOptions options, Handlers handlers)
      : client_(std::move(client)),
        resource_(std::move(resource)),
        options_(std::move(options)),
        handlers_(std::move(handlers)) {}

  void List() {
    activity_ = client_.List(resource_, options_, [this](absl::StatusOr<ObjectList> list) {
      const auto self = shared_from_this();
      list.ok() ? OnList(*std::move(list)) : Retry(list.status());
    });
  }

  void Stop() {
    stopped_ = true;
    activity_.Reset();
  }

  bool synced() const { return synced_; }
  const Store& store() const { return store_; }

 private:
  using Key = Store::key_type;

  static constexpr Backoff kBackoff{std::chrono::milliseconds(500), std::chrono::seconds(30)};

  void OnList(ObjectList list) {
    Watch(list.resource_version);
    std::set<Key> unlisted;
    for (const auto& [key, object] : store_) unlisted.insert(key);
    for (const Object& object : list.items) unlisted.erase({object.ns, object.name});
    for (const Key& key : unlisted) Remove(key);
    for (Object& object : list.items) Put(std::move(object));
    if (!std::exchange(synced_, true)) Tell(handlers_.on_synced);
  }

  void Watch(const std::string& resource_version) {
    const TimePoint began = client_.connection().clock->Now();
    activity_ = client_.Watch(
        resource_, options_, resource_version,
        [this](ObjectEvent event) {
          const auto self = shared_from_this();
          failures_ = 0;
          if (event.type != ObjectEvent::Type::kDeleted) return Put(std::move(event.object));
          const auto known = store_.find({event.object.ns, event.object.name});
          if (known == store_.end()) return;
          store_.erase(known);
          Tell(handlers_.on_removed, event.object);
        },
        [this, began](const absl::Status& cause) {
          const auto self = shared_from_this();
          // A list that succeeds is not enough, since every watch may be refused.
          if (client_.connection().clock->Now() - began > kBackoff.max) failures_ = 0;
          Retry(cause);
        });
  }

  void Put(Object object) {
    const Key key{object.ns, object.name};
    if (const auto known = store_.find(key); known != store_.end()) {
      if (known->second.uid != object.uid) {
        Remove(key);
      } else if (!object.resource_version.empty() &&
                 known->second.resource_version == object.resource_version) {
        return;
      }
    }
    Tell(handlers_.on_changed, store_.insert_or_assign(key, std::move(object)).first->second);
  }

  void Remove(const Key& key) {
    const auto removed = store_.extract(key);
    Tell(handlers_.on_removed, removed.mapped());
  }

  void Retry(const absl::Status& cause) {
    if (const std::shared_ptr<Clock>& clock = client_.connection().clock) {
      // The time spreads replicas apart, and repeats exactly on the fake.
      const auto jitter = static_cast<std::uint64_t>(clock->Now().time_since_epoch().count());
      activity_ = clock->Schedule(kBackoff.After(failures_++, jitter), [this] { List(); });
    }
    Tell(handlers_.on_error, cause);
  }

  void Tell(const auto& handler, const auto&... news) const {
    if (handler && !stopped_) handler(news...);
  }

  const Client client_;
  const Resource resource_;
  const ListOptions options_;
  const Handlers handlers_;
  Store store_;
  bool synced_ = false;
  bool stopped_ = false;
  int failures_ = 0;
  // The list, the watch, or the wait before the next list.
  Handle activity_;
};

Informer::Informer(Client client, Resource resource, ListOptions options, Handlers handlers)
    : loop_(std::make_shared<Loop>(std::move(client), std::move(resource), std::move(options),
                                   std::move(handlers))) {
  loop_->List();
}

Informer::~Informer() { loop_->Stop(); }

bool Informer::synced() const { return loop_->synced(); }
const Informer::Store& Informer::store() const { return loop_->store(); }

}  // namespace nsctl
