#include "hangs/traffic.h"

#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/descriptor.h"

namespace sonde {
namespace {

using BytesByInode = std::map<std::uint64_t, std::uint64_t>;

std::set<std::uint64_t> sockets_of(ProcessId process) {
  std::set<std::uint64_t> inodes;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", process), failure);
       !failure && entry != std::filesystem::directory_iterator(); entry.increment(failure)) {
    std::error_code closed;
    // The link's text, since `stat` would wait for a dead file server.
    const std::string target = std::filesystem::read_symlink(entry->path(), closed);
    if (target.starts_with("socket:[")) inodes.insert(std::stoull(target.substr(sizeof "socket:")));
  }
  return inodes;
}

std::uint64_t bytes_in(nlmsghdr* reply) {
  auto* attribute = reinterpret_cast<rtattr*>(static_cast<inet_diag_msg*>(NLMSG_DATA(reply)) + 1);
  auto size = static_cast<long>(reply->nlmsg_len - NLMSG_LENGTH(sizeof(inet_diag_msg)));
  for (; RTA_OK(attribute, size); attribute = RTA_NEXT(attribute, size)) {
    if (attribute->rta_type != INET_DIAG_INFO) continue;
    tcp_info info{};
    std::memcpy(&info, RTA_DATA(attribute), std::min(sizeof info, RTA_PAYLOAD(attribute)));
    return info.tcpi_bytes_received + info.tcpi_bytes_acked;
  }
  return 0;
}

// As `ss` does.
void count_bytes(std::uint8_t family, const std::set<std::uint64_t>& inodes, BytesByInode& counts) {
  const Descriptor link(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct Question {
    nlmsghdr header;
    inet_diag_req_v2 request;
  };
  constexpr std::uint32_t time_wait = 1U << 6U;
  const Question question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
                             {family, IPPROTO_TCP, 1U << (INET_DIAG_INFO - 1), 0, ~time_wait}};
  if (send(link.get(), &question, sizeof question, 0) < 0) return;
  alignas(nlmsghdr) std::array<char, 32768> buffer{};
  for (long size = 0; (size = recv(link.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    for (auto* reply = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(reply, size);
         reply = NLMSG_NEXT(reply, size)) {
      if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY) return;
      const std::uint64_t inode = static_cast<inet_diag_msg*>(NLMSG_DATA(reply))->idiag_inode;
      if (inodes.contains(inode)) counts[inode] = bytes_in(reply);
    }
  }
}

}  // namespace

std::uint64_t Traffic::new_bytes(ProcessId process) {
  BytesByInode now;
  if (const std::set<std::uint64_t> inodes = sockets_of(process); !inodes.empty()) {
    count_bytes(AF_INET, inodes, now);
    count_bytes(AF_INET6, inodes, now);
  }
  std::uint64_t total = 0;
  for (const auto& [inode, bytes] : now) total += bytes - std::min(bytes, by_inode_[inode]);
  by_inode_ = std::move(now);
  return total;
}

}  // namespace sonde
