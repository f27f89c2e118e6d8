#include "runtime/host/host_backend.h"

#include <chrono>
#include <cstring>

#include "runtime/host/host_memory.h"
#include "support/errors.h"

namespace iron::device {

std::shared_ptr<void> HostBackend::allocate(std::size_t bytes) {
  return allocate_host_memory(bytes);
}

void HostBackend::write(void* destination, std::span<const std::byte> source) {
  std::memcpy(destination, source.data(), source.size());
}

void HostBackend::read(std::span<std::byte> destination, const void* source) {
  std::memcpy(destination.data(), source, destination.size());
}

void HostBackend::copy(void* destination, const void* source, std::size_t bytes) {
  write(destination, {static_cast<const std::byte*>(source), bytes});
}

void HostBackend::clear(void* destination, std::size_t bytes) {
  std::memset(destination, 0, bytes);
}

void HostBackend::synchronize(Stream /*stream*/) {
  std::vector<std::string> texts;
  for (const Finding& finding : take_findings()) texts.push_back(to_string(finding));
  if (!texts.empty()) throw Error(Error::Kind::finding, join(texts, "\n"));
}

Sample HostBackend::time(const std::function<void(Stream)>& work, Hold /*hold*/) {
  const auto start = std::chrono::steady_clock::now();
  work({});
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  return {{spent.count()}};
}

}  // namespace iron::device
