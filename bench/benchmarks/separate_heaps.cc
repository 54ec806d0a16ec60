// Gives the fake a heap of its own, as a real apiserver has. malloc puts off sorting
// freed memory until a later allocation, so on a shared heap the controller would be
// charged for every object that it made the fake delete. The controller keeps malloc.
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory_resource>
#include <new>

#include "simulated/meter.h"

namespace nsctl::bench {
namespace {

// Address space only: pages are committed as they are touched.
constexpr std::size_t kRegionBytes = std::size_t{8} << 30;
constexpr std::size_t kLargestBlock = std::size_t{256} << 10;
// Holds a block's size, which operator delete is not always told.
constexpr std::size_t kHeaderBytes = alignof(std::max_align_t);

// For the thread that runs the simulations.
class FakeHeap {
 public:
  FakeHeap() {
    if (region_ == MAP_FAILED) throw std::bad_alloc();
  }

  bool Holds(const void* block) const {
    return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(region_) <
           kRegionBytes;
  }

  void* Allocate(std::size_t size) {
    void* const header = pool_.allocate(size + kHeaderBytes);
    *static_cast<std::size_t*>(header) = size + kHeaderBytes;
    return static_cast<std::byte*>(header) + kHeaderBytes;
  }

  void Free(void* block) {
    void* const header = static_cast<std::byte*>(block) - kHeaderBytes;
    pool_.deallocate(header, *static_cast<std::size_t*>(header));
  }

 private:
  void* region_ = mmap(nullptr, kRegionBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  std::pmr::monotonic_buffer_resource pages_{region_, kRegionBytes,
                                             std::pmr::null_memory_resource()};
  std::pmr::unsynchronized_pool_resource pool_{{.largest_required_pool_block = kLargestBlock},
                                               &pages_};
};

// Never destroyed: statics free their memory after main has returned.
FakeHeap* fake_heap = nullptr;

void* Allocate(std::size_t size) {
  if (!Running::IsFake() || size > kLargestBlock - kHeaderBytes) {
    if (void* const block = std::malloc(std::max<std::size_t>(size, 1))) return block;
    throw std::bad_alloc();
  }
  if (fake_heap == nullptr) {
    const Running harness(Running::Side::kOther);
    fake_heap = new FakeHeap;
  }
  return fake_heap->Allocate(std::max<std::size_t>(size, 1));
}

void Free(void* block) {
  if (fake_heap != nullptr && fake_heap->Holds(block)) return fake_heap->Free(block);
  std::free(block);
}

}  // namespace
}  // namespace nsctl::bench

void* operator new(std::size_t size) { return nsctl::bench::Allocate(size); }
void operator delete(void* block) noexcept { nsctl::bench::Free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { nsctl::bench::Free(block); }
