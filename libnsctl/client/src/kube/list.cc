#include "kube/list.h"

#include <optional>

#include "kube/list_reader.h"

namespace nsctl::kube {
namespace {

class Pager {
 public:
  Pager(ApiClient& client, ListQuery query, ItemSink on_item, ListDone done,
        std::function<bool(const PageInfo&)> keep_going)
      : client_(client),
        query_(std::move(query)),
        on_item_(std::move(on_item)),
        done_(std::move(done)),
        keep_going_(std::move(keep_going)) {}

  void Start() {
    Call call{.request = {.target = query_.path,
                          .accept = query_.metadata_only ? kAcceptMetadataList : kJson},
              .verb = "list",
              .priority = query_.priority,
              .on_data = [this](std::string_view bytes) { return reader_->Feed(bytes); }};
    std::string& target = call.request.target;
    AddQuery(target, "limit",
             std::to_string(query_.limit > 0 ? query_.limit : client_.config().page_size));
    AddQuery(target, "labelSelector", query_.label_selector);
    AddQuery(target, "fieldSelector", query_.field_selector);
    AddQuery(target, "continue", query_.continue_token);
    reader_.emplace(
        [this](const ObjectMeta& meta, std::string_view json) { on_item_(meta, json); });
    request_ =
        client_.Send(std::move(call), [this](Reply reply) { OnPage(reply.status, reply.head); });
  }

 private:
  void OnPage(const absl::Status& status, const ResponseHead& head) {
    if (!status.ok()) return done_(status);
    auto page = reader_->Finish();
    if (page.ok()) page->date = head.date;
    if (!page.ok() || page->continue_token.empty() || (keep_going_ && !keep_going_(*page))) {
      return done_(std::move(page));
    }
    if (page->continue_token == query_.continue_token) {
      return done_(absl::DataLossError("the server sent the same page twice"));
    }
    query_.continue_token = page->continue_token;
    Start();
  }

  ApiClient& client_;
  ListQuery query_;
  Notify<const ObjectMeta&, std::string_view> on_item_;
  Done<absl::StatusOr<PageInfo>> done_;
  std::function<bool(const PageInfo&)> keep_going_;
  std::optional<ListReader> reader_;
  Handle request_;
};

}  // namespace

Handle ListPage(ApiClient& client, const ListQuery& query, ItemSink on_item, ListDone done) {
  return ListAll(client, query, std::move(on_item), std::move(done),
                 [](const PageInfo&) { return false; });
}

Handle ListAll(ApiClient& client, ListQuery query, ItemSink on_item, ListDone done,
               std::function<bool(const PageInfo&)> keep_going) {
  return Launch<Pager>(client, std::move(query), std::move(on_item), std::move(done),
                       std::move(keep_going));
}

}  // namespace nsctl::kube
