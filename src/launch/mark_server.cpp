#include "launch/mark_server.hpp"

#include <unistd.h>

#include <algorithm>

namespace wattlap {
namespace {

constexpr std::size_t kMostClients = 256;

}  // namespace

MarkServer::MarkServer(PrivateFolder folder, Descriptor listener)
    : folder_(std::move(folder)),
      listener_(std::move(listener)),
      own_rank_(local_rank_in(own_environment())) {}

Result<MarkServer> MarkServer::open() {
  auto folder = PrivateFolder::create();
  if (!folder) return failure_of(folder);
  auto listener = listen_on(socket_in(*folder));
  if (!listener) return fail("cannot listen on {}: {}", socket_in(*folder), listener.error().message);
  return MarkServer(std::move(*folder), std::move(*listener));
}

Instant MarkServer::watch(std::vector<pollfd>& watched) const {
  watched.push_back({listener_.get(), POLLIN, 0});
  Instant next = Instant::max();
  for (const Client& client : clients_) {
    if (client.wait) {
      next = std::min(next, client.wait->deadline);
    } else {
      watched.push_back({client.socket.fd(), POLLIN, 0});
    }
  }
  return next;
}

void MarkServer::serve(Recording& recording) {
  accept_clients();
  clients_.remove_if([&](Client& client) { return !serve_client(client, recording); });
  // Those that have said nothing for longest make room.
  for (auto client = clients_.begin(); clients_.size() > kMostClients && client != clients_.end();) {
    client = client->wait ? std::next(client) : clients_.erase(client);
  }
}

void MarkServer::accept_clients() {
  for (std::size_t taken = 0; taken < kMostClients; ++taken) {
    Descriptor connection = accept_from(listener_);
    if (!connection) return;
    // Root is let in for `sudo -E`; it could act as this user anyway.
    const auto user = peer_user(connection);
    if (user == geteuid() || user == 0U)
      clients_.push_back({LineSocket(std::move(connection)), std::nullopt});
  }
}

/// False once the client is done with.
bool MarkServer::serve_client(Client& client, Recording& recording) {
  if (!client.wait) {
    const auto line = client.socket.poll_line();
    if (!line || !*line) return line.has_value();
    const auto mark = decode_mark(**line);
    if (const auto taken = mark.and_then([&](const Mark& valid) { return add_work(valid, work_); }); !taken) {
      last_refusal_ = taken.error().message;
      client.socket.send_line("error " + taken.error().message);
      return false;
    }
    if (moves_phase(*mark)) {
      leaders_wait_ = recording.enter(mark->phase, mark->window_name, mark->wait);
    } else {
      heard_other_ranks_ = true;
    }
    // Another rank waits with the leader, so as not to start its work before the window opens.
    client.wait = mark->wait ? leaders_wait_ : Recording::Wait{};
    const double seconds =
        recording.wait_is_over(*client.wait) ? 0 : to_seconds(client.wait->deadline - Clock::now());
    if (seconds > 0) client.socket.send_line(fmt::format("wait {:.3f}", seconds));
  }
  if (!recording.wait_is_over(*client.wait)) return true;
  client.socket.send_line("ok");
  return false;
}

/// A round that was itself started as rank N, as under `srun wattlap run`, is that rank's to lead.
bool MarkServer::moves_phase(const Mark& mark) const {
  return !mark.rank || mark.rank->number == 0 || mark.rank == own_rank_;
}

}  // namespace wattlap
