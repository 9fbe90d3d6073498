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
    : folder_(std::move(folder)),
      listener_(std::move(listener)),
      spare_(std::move(spare)),
      own_rank_(local_rank_in(own_environment())) {}

Result<MarkServer> MarkServer::open() {
  auto folder = PrivateFolder::create();
  if (!folder) return failure_of(folder);
  auto listener = listen_on(socket_in(*folder));
  if (!listener) return fail("cannot listen on {}: {}", socket_in(*folder), listener.error().message);
  auto spare = listen_on(spare_address(socket_in(*folder)));
  return MarkServer(std::move(*folder), std::move(*listener), spare ? std::move(*spare) : Descriptor());
}

Instant MarkServer::watch(std::vector<pollfd>& watched) const {
  watched.push_back({listener_.get(), POLLIN, 0});
  watched.push_back({spare_.get(), POLLIN, 0});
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

std::optional<Gap> MarkServer::gap_at_end(Recording& recording) {
  look_for_socket();
  if (heard_other_ranks_ && !recording.marked()) {
    return Gap{{},
               Instant::max(),
               make_warning("marks_ignored", {},
                            "marks came only from local ranks other than 0, so no phase was entered")};
  }
  // Our own clients go on to the spare address. One that a user wrote may not.
  if (!heard_leader_ || !socket_gone_ || heard_since_gone_) return std::nullopt;
  return Gap{
      socket_seen_, Instant::max(),
      make_warning("marks_lost", {},
                   fmt::format("the socket {} was deleted inside a window, and no mark came after that",
                               socket_path()))};
}

void MarkServer::accept_clients(const Descriptor& listener) {
  for (std::size_t taken = 0; taken < kMostClients; ++taken) {
    Descriptor connection = accept_from(listener);
    if (!connection) return;
    // Root is let in for `sudo -E`; it could act as this user anyway.
    const auto user = peer_user(connection);
    if (user == geteuid() || user == 0U)
      clients_.push_back({LineSocket(std::move(connection)), std::nullopt});
  }
}

void MarkServer::take(const Mark& mark, Instant arrived, Recording& recording) {
  const Counts counts{.work = mark.work};
  if (!moves_phase(mark)) {
    heard_other_ranks_ = true;
    recording.with_state(
        [&](RoundState& round) { round.add_mark_of_rank(mark.rank->number, mark.phase, counts); });
    return;
  }
  heard_leader_ = true;
  heard_since_gone_ = socket_gone_;
  leaders_wait_ = recording.enter({.phase = mark.phase,
                                   .window_name = mark.window_name,
                                   .at = arrived,
                                   .took = from_seconds(mark.took_sec),
                                   .command_waits = mark.wait,
                                   .counts = counts});
}

/// False once the client is done with.
bool MarkServer::serve_client(Client& client, Recording& recording,
                              const std::function<void()>& before_mark) {
  if (!client.wait) {
    const auto line = client.socket.poll_line();
    if (!line || !*line) return line.has_value();
    const Instant arrived = Clock::now();
    before_mark();
    const auto mark = decode_mark(**line);
    if (const auto taken = mark.and_then([&](const Mark& valid) { return add_work(valid, work_); }); !taken) {
      last_refusal_ = taken.error().message;
      client.socket.send_line("error " + taken.error().message);
      // The benchmark goes on to its next phase all the same.
      if (auto salvaged = salvage_mark(**line)) {
        salvaged->wait = false;
        lost_work_ = true;
        take(*salvaged, arrived, recording);
      }
      return false;
    }
    take(*mark, arrived, recording);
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
