#include "daemon/server/server.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>

namespace wattlap {

Connection::Connection(Descriptor socket, Caller caller) : socket_(std::move(socket)), caller_(caller) {}

void Connection::send(std::string_view bytes) {
  if (finished_) return;
  if (unsent_.empty()) last_taken_ = Clock::now();
  unsent_ += bytes;
}

void Connection::finish(std::string_view bytes) {
  send(bytes);
  asked_ = finished_ = true;
  expected_by_ = Instant::max();
}

void Connection::expect_by(Instant deadline, std::function<void(Connection&)> late) {
  expected_by_ = deadline;
  late_ = std::move(late);
}

Instant Connection::deadline() const {
  if (!asked_) return connected_ + Server::kTimeToAsk;
  return unsent_.empty() ? Instant::max() : last_taken_ + Server::kTimeToRead;
}

bool Connection::receive() {
  std::array<char, 16384> chunk;
  const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count > 0) received_.append(chunk.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && errno == EAGAIN);
}

bool Connection::transmit() {
  if (unsent_.empty() && more_ && !finished_) has_more_ = more_(*this);
  if (unsent_.empty()) return true;
  const ssize_t count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0) return errno == EAGAIN;
  unsent_.erase(0, static_cast<std::size_t>(count));
  last_taken_ = Clock::now();
  return true;
}

Instant Server::watch(std::vector<pollfd>& watched) {
  first_watched_ = watched.size();
  Instant wake = listener_.watch(watched);
  for (const auto& client : clients_) {
    const bool writes = !client->unsent_.empty() || client->has_more_ || client->finished_;
    watched.push_back({client->socket_.get(),
                       static_cast<short>((client->asked_ ? 0 : POLLIN) | (writes ? POLLOUT : 0)), 0});
    wake = std::min({wake, client->deadline(), client->expected_by_});
  }
  return wake;
}

void Server::serve(std::span<const pollfd> watched) {
  std::size_t index = first_watched_;
  std::erase_if(clients_,
                [&](const auto& client) { return !serve_client(client, watched[++index].revents); });
  if (watched[first_watched_].revents != 0) accept_clients();
}

/// False once it is done with.
bool Server::serve_client(const std::shared_ptr<Connection>& client, short events) {
  if (!client->asked_ && events != 0) {
    if (!client->receive()) return false;
    if (client->received_.size() > rules_.longest_request) {
      ++dropped_;
      client->finish(rules_.too_long_reply);
    } else if (handler_(client)) {
      client->asked_ = true;
      client->received_ = std::string();
    }
  } else if ((events & (POLLHUP | POLLERR)) != 0) {
    return false;
  }
  const Instant now = Clock::now();
  if (now >= client->expected_by_) client->late_(*client);
  if (!client->transmit() || (client->finished_ && client->unsent_.empty())) return false;
  if (now < client->deadline()) return true;
  ++dropped_;
  return false;
}

bool Server::make_room_for(const Caller& caller) {
  if (clients_.size() < std::min(rules_.most_clients, rules_.most_for_one_user)) return true;
  std::map<uid_t, std::size_t> counts{{caller.user, 0}};
  for (const auto& client : clients_) {
    if (!client->caller_.is_admin) ++counts[client->caller_.user];
  }
  const std::size_t own = counts[caller.user];
  if (own < rules_.most_for_one_user && clients_.size() < rules_.most_clients) return true;
  ++dropped_;
  // The user with the most connections gives one up, so that no user can crowd another out.
  const auto [greediest, most] = *std::max_element(
      counts.begin(), counts.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  const bool takes_from_other = own < rules_.most_for_one_user && most > own + (caller.is_admin ? 0 : 1);
  const uid_t loser = takes_from_other ? greediest : caller.user;
  const auto oldest = [&](bool idle_only) {
    return std::find_if(clients_.begin(), clients_.end(), [&](const auto& client) {
      return client->caller_.user == loser && !(idle_only && client->asked_);
    });
  };
  auto weakest = oldest(true);
  if (weakest == clients_.end() && takes_from_other) weakest = oldest(false);
  if (weakest == clients_.end()) return false;
  clients_.erase(weakest);
  return true;
}

void Server::accept_clients() {
  for (Descriptor& socket : listener_.accept()) {
    const Caller caller = Caller::at(socket, rules_.admin_group);
    const auto client = std::make_shared<Connection>(std::move(socket), caller);
    if (!make_room_for(caller)) client->finish(rules_.busy_reply);
    if (client->finished_) {
      client->transmit();
    } else if (serve_client(client, POLLIN)) {
      clients_.push_back(client);
    }
  }
}

}  // namespace wattlap
