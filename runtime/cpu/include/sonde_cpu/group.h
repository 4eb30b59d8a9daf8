// A set of a block's threads that can wait for each other and pool their values. Cooperative groups
// and CUB are built on it.
#pragma once

#include "barriers.h"
#include "warp.h"

namespace sonde_cpu {

class Group {
 public:
  static constexpr unsigned int largest = 1024;

  static Group block() { return {0, blockDim.x * blockDim.y * blockDim.z, 0}; }

  // The calling thread's part, when the block is cut into runs of `size`.
  static Group tile(unsigned int size) {
    if (size > warpSize) return {linear_thread() / size * size, size, 0};
    return lanes(~Lanes{0} >> (64 - size) << lane() / size * size);
  }

  static Group lanes(Lanes mask) {
    return {linear_thread() - lane(), static_cast<unsigned int>(__builtin_popcountll(mask)), mask};
  }

  Lanes mask() const { return mask_; }
  unsigned int size() const { return size_; }
  unsigned int rank() const {
    return mask_ == 0 ? linear_thread() - first_
                      : __builtin_popcountll(mask_ & ((Lanes{1} << lane()) - 1));
  }

  // The linear index of a member.
  unsigned int thread(unsigned int rank) const {
    if (mask_ == 0) return first_ + rank;
    Lanes rest = mask_;
    for (; rank > 0; --rank) rest &= rest - 1;
    return first_ + __builtin_ctzll(rest);
  }

  void sync(Place place) const {
    if (mask_ != 0) return __syncwarp(mask_, place);
    size_ == block().size_ ? __syncthreads(place) : sonde_cpu_range_barrier(first_, size_, place);
  }

  // Each member brings a T. One of them calls `work(members, count)` with pointers to all, in order
  // of rank, while the others wait.
  template <class T, class Work>
  void pool(T& mine, Work work, Place place) const {
    void** const slots = sonde_cpu_slots();
    slots[linear_thread()] = &mine;
    sync(place);
    if (slots[linear_thread()] != nullptr) collect<T>(slots, work);
    sync(place);
  }

  // Every member gets the total of the first `count`.
  template <class T, class Combine>
  T reduce(T value, Combine combine, Place place, unsigned int count = largest) const {
    const auto work = [&](T** members, unsigned int size) {
      T total = *members[0];
      for (unsigned int rank = 1; rank < size && rank < count; ++rank)
        total = combine(total, *members[rank]);
      for (unsigned int rank = 0; rank < size; ++rank) *members[rank] = total;
    };
    pool(value, work, place);
    return value;
  }

  template <class T>
  struct Scan {
    T inclusive;
    T exclusive;  // for the first member, its own value
    T total;
  };

  template <class T, class Combine>
  Scan<T> scan(T value, Combine combine, Place place) const {
    Scan<T> mine = {value, value, value};
    const auto work = [&](Scan<T>** members, unsigned int size) {
      for (unsigned int rank = 1; rank < size; ++rank) {
        members[rank]->exclusive = members[rank - 1]->inclusive;
        members[rank]->inclusive = combine(members[rank]->exclusive, members[rank]->inclusive);
      }
      for (unsigned int rank = 0; rank < size; ++rank)
        members[rank]->total = members[size - 1]->inclusive;
    };
    pool(mine, work, place);
    return mine;
  }

  template <class T>
  T broadcast(T value, unsigned int source, Place place) const {
    if (mask_ != 0)
      return shuffle(Masked{mask_, place}, value,
                     static_cast<int>(thread(source % size_) - first_));
    const auto work = [&](T** members, unsigned int size) {
      for (unsigned int rank = 0; rank < size; ++rank) *members[rank] = *members[source % size];
    };
    pool(value, work, place);
    return value;
  }

 private:
  Group(unsigned int first, unsigned int size, Lanes mask)
      : first_(first), size_(size), mask_(mask) {}

  // Empties the slots first, so that no other member starts too. A thread that has returned left
  // none.
  template <class T, class Work>
  __attribute__((noinline)) void collect(void** slots, Work& work) const {
    T* members[largest];
    unsigned int count = 0;
    for (unsigned int rank = 0; rank < size_ && thread(rank) < largest; ++rank) {
      void*& slot = slots[thread(rank)];
      if (slot != nullptr) members[count++] = static_cast<T*>(slot);
      slot = nullptr;
    }
    if (count > 0) work(members, count);
  }

  unsigned int first_;
  unsigned int size_;
  Lanes mask_;  // 0 for a run of threads that is wider than a warp
};

}  // namespace sonde_cpu
