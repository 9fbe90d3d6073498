#include "launch/mark_server.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostClients = 256;

}  // namespace

MarkServer::MarkServer(PrivateFolder folder, Descriptor listener, Descriptor spare)
    : folder_(std::move(folder)), listener_(std::move(listener)), spare_(std::move(spare)) {}

Result<MarkServer> MarkServer::open() {
  auto folder = PrivateFolder::create();
  if (!folder) return failure_of(folder);
  auto listener = listen_on(socket_in(*folder));
  if (!listener) return fail("cannot listen on {}: {}", socket_in(*folder), listener.error().message);
  auto spare = listen_on(spare_address(socket_in(*folder)));
  return MarkServer(std::move(*folder), std::move(*listener), spare ? std::move(*spare) : Descriptor());
}

Instant MarkServer::watch(std::vector<pollfd>& watched) const {
  Instant next = std::min(listener_.watch(watched), spare_.watch(watched));
  for (const Client& client : clients_) {
    if (client.wait) {
      next = std::min(next, client.wait->deadline);
    } else {
      watched.push_back({client.socket.fd(), POLLIN, 0});
    }
  }
  return next;
}

void MarkServer::serve(Recording& recording, const std::function<void()>& before_mark) {
  look_for_socket();
  accept_clients(listener_);
  accept_clients(spare_);
  clients_.remove_if([&](Client& client) { return !serve_client(client, recording, before_mark); });
  // Those that have said nothing for longest make room.
  for (auto client = clients_.begin(); clients_.size() > kMostClients && client != clients_.end();) {
    client = client->wait ? std::next(client) : clients_.erase(client);
  }
}

void MarkServer::look_for_socket() {
  const Instant now = Clock::now();
  socket_gone_ = socket_gone_ || !identity_of(socket_path());
  if (!socket_gone_) socket_seen_ = now;
}

std::optional<Gap> MarkServer::gap_at_end() {
  look_for_socket();
  // Our own clients go on to the spare address. One that a user wrote may not.
  if (!heard_leader_ || !socket_gone_ || heard_since_gone_) return std::nullopt;
  return Gap{
      socket_seen_, Instant::max(),
      make_warning(Warn::marks_lost, {},
                   fmt::format("the socket {} was deleted inside a window, and no mark came after that",
                               socket_path()))};
}

void MarkServer::accept_clients(Listener& listener) {
  for (Descriptor& connection : listener.accept()) {
    // Root is let in for `sudo -E`; it could act as this user anyway.
    const auto user = peer_user(connection);
    if (user == geteuid() || user == 0U)
      clients_.push_back({LineSocket(std::move(connection)), std::nullopt});
  }
}

Result<Recording::Wait> MarkServer::take(std::string_view line, Instant arrived, RoundState& round) {
  const auto mark = decode_mark(line);
  const auto heard = mark ? std::optional(*mark) : salvage_mark(line);
  if (heard && round.moves_phase(*heard)) {
    heard_leader_ = true;
    heard_since_gone_ = socket_gone_;
  }
  if (mark) return round.take(*mark, arrived);
  round.refuse_mark(mark.error().message, heard, arrived);
  return failure_of(mark);
}

/// False once the client is done with.
bool MarkServer::serve_client(Client& client, Recording& recording,
                              const std::function<void()>& before_mark) {
  if (!client.wait) {
    const auto line = client.socket.poll_line();
    if (!line || !*line) return line.has_value();
    const Instant arrived = Clock::now();
    before_mark();
    const auto wait = recording.with_state([&](RoundState& round) { return take(**line, arrived, round); });
    if (!wait) {
      client.socket.send_line("error " + wait.error().message);
      return false;
    }
    client.wait = *wait;
    const double seconds =
        recording.wait_is_over(*client.wait) ? 0 : to_seconds(client.wait->deadline - Clock::now());
    if (seconds > 0) client.socket.send_line(fmt::format("wait {:.3f}", seconds));
  }
  if (!recording.wait_is_over(*client.wait)) return true;
  client.socket.send_line("ok");
  return false;
}

}  // namespace wattlap
