// A namespace as last seen, which saves a read before a write.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace nsctl::core {

class RememberedObject {
 public:
  // `total_bytes` is shared by all of them, and must outlive this.
  explicit RememberedObject(std::size_t& total_bytes) : total_bytes_(total_bytes) {}
  RememberedObject(const RememberedObject&) = delete;
  RememberedObject& operator=(const RememberedObject&) = delete;
  ~RememberedObject() { Forget(); }

  // Empty if it is not known.
  const std::string& json() const { return json_; }

  // Forgets it instead if it would take too much memory.
  void Remember(std::string_view json) {
    Forget();
    if (json.size() > kMaxBytes || total_bytes_ + json.size() > kMaxTotalBytes) return;
    json_ = json;
    total_bytes_ += json_.size();
  }

  void Forget() {
    total_bytes_ -= json_.size();
    std::string().swap(json_);
  }

 private:
  static constexpr std::size_t kMaxBytes = std::size_t{4} << 10;
  static constexpr std::size_t kMaxTotalBytes = std::size_t{16} << 20;

  std::size_t& total_bytes_;
  std::string json_;
};

}  // namespace nsctl::core
