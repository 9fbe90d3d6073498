#include "daemon/daemon.hpp"

#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "daemon/metrics/metrics.hpp"
#include "daemon/server/http.hpp"
#include "daemon/server/listeners.hpp"
#include "daemon/server/node_requests.hpp"
#include "daemon/server/systemd.hpp"
#include "launch/startup.hpp"

namespace wattlap {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLongestRequest = 65536;
constexpr std::size_t kMostClients = 768;
constexpr std::size_t kMostClientsOfUser = 384;
constexpr std::size_t kMostHttpClients = 128;
constexpr Duration kPauseBetweenSearches = 5s;

class Daemon {
 public:
  explicit Daemon(const DaemonOptions& options) : options_(options) {}

  Result<void> start() {
    return claim_state()
        .and_then([&] { return listen(); })
        .and_then([&] { return publish_cpu_power(); })
        .and_then([&] {
          StartupOutcome found = start_source(options_.source, needs(), signals_);
          return found.interrupted_by ? Result<void>()
                                      : take_cards({std::move(found.source), std::move(found.startup)});
        });
  }

  Result<void> serve() {
    if (!signals_.asked_to_stop_by()) tell_service_manager("READY=1");
    std::vector<pollfd> watched;
    for (Instant next_tick; !signals_.asked_to_stop_by() && !fatal_;) {
      watched = {{signals_.fd(), POLLIN, 0}, {mailbox_.fd(), POLLIN, 0}};
      const Instant wake = std::min(
          {next_tick, clients_->watch(watched), scrapers_ ? scrapers_->watch(watched) : Instant::max()});
      poll(watched.data(), watched.size(), poll_timeout_ms(wake));
      if (watched[0].revents != 0) signals_.pause_until(Instant{});
      // Readings first, so that no answer is older than it need be.
      if (watched[1].revents != 0) mailbox_.deliver();
      if (Clock::now() >= next_tick) {
        next_tick = Clock::now() + 1s;
        tell_service_manager("WATCHDOG=1");
        if (node_) node_->tick();
      }
      clients_->serve(watched);
      if (scrapers_) scrapers_->serve(watched);
    }
    tell_service_manager("STOPPING=1");
    if (fatal_) return tl::unexpected<Error>(*fatal_);
    log::note(fmt::format("stopping at {}; targets stay on the cards, and open jobs stay open",
                          signal_name(*signals_.asked_to_stop_by())));
    return {};
  }

 private:
  StartupNeeds needs() const {
    return {.choose = [gpus = options_.gpus](const Inventory& inventory) {
      const auto scope = choose_cards(inventory, gpus, {});
      return gpus && scope ? std::optional(scope->cards) : std::nullopt;
    }};
  }

  Result<void> claim_state() {
    auto folder = StateFolder::open(options_.state_dir);
    auto lock = folder.and_then([](const StateFolder& state) { return state.open_private("daemon.lock"); });
    if (!lock) return failure_of(lock);
    if (const auto locked = lock_for_daemon(*lock); !locked)
      return fail("another daemon, {}, is using '{}' already", locked.error().message, options_.state_dir);
    state_ = std::make_shared<StateFolder>(std::move(*folder));
    state_lock_ = std::move(*lock);
    return {};
  }

  Result<void> listen() {
    auto socket = SocketClaim::take(options_.socket).and_then([&](SocketClaim claim) {
      return claim_.emplace(std::move(claim)).listen(options_.socket_group);
    });
    if (!socket) return failure_of(socket);
    clients_.emplace(std::move(*socket),
                     Server::Rules{kLongestRequest, kMostClients, kMostClientsOfUser, options_.admin_group,
                                   reply_line(fail(kNoAnswer, "the daemon has too many clients")),
                                   reply_line(fail("a request may have {} bytes at most", kLongestRequest))},
                     [this](const auto& client) { return hear_client(client); });
    if (!options_.listen) return {};
    return listen_on_tcp(*options_.listen).map([&](TcpListener listener) {
      log::note(fmt::format("metrics are at http://{}/metrics", listener.address));
      scrapers_.emplace(std::move(listener.socket),
                        Server::Rules{kLongestHttpRequest, kMostHttpClients, kMostHttpClients, std::nullopt,
                                      http_refusal("503 Service Unavailable"),
                                      http_refusal("431 Request Header Fields Too Large")},
                        [this](const auto& client) { return hear_scraper(*client); });
    });
  }

  Result<void> publish_cpu_power() {
    if (!options_.cpu_power.model_path) return {};
    return PowerFiles::start(options_.cpu_power, options_.source.sysfs_root)
        .map([&](std::unique_ptr<PowerFiles> files) { power_files_ = std::move(files); });
  }

  /// A source that hangs may come back, and meanwhile the daemon answers. One that shows no card will not,
  /// and then only the CPU's power is a reason to stay.
  Result<void> take_cards(OpenSource found) {
    Startup& startup = found.startup;
    if (!startup.inventory.listed) {
      const std::string why = startup.failure.value_or("the source lists none");
      if (!startup.timed_out && !search_ && !power_files_)
        return fail(kNoAnswer, "no card answers: {}; see 'wattlap doctor'", why);
      if (std::exchange(why_no_cards_, why) != why)
        log::warning("no card answers yet, so the search goes on: " + why);
      if (!search_)
        search_.emplace(Worker::Pace{kPauseBetweenSearches, kPauseBetweenSearches, false},
                        [this](const PollFlag& cancel) { search_again(cancel); });
      return {};
    }
    if (search_) search_->wind_down();

    for (const Notice& notice : startup.inventory.notices)
      log::warning(notice.gpu ? fmt::format("card {}: {}", *notice.gpu, notice.message) : notice.message);
    return Node::open(options_, std::move(found), state_, mailbox_).map([&](std::unique_ptr<Node> node) {
      node_ = std::move(node);
      log::note(fmt::format("ready on {}: {} through {}, every {:g} s", options_.socket,
                            counted(node_->cards().size(), "card"), node_->source_name(),
                            to_seconds(node_->interval())));
    });
  }

  void search_again(const PollFlag& cancel) {
    mailbox_.post(
        [this, found = std::make_shared<OpenSource>(open_source(options_.source, needs(), cancel))] {
          if (const auto taken = node_ ? Result<void>() : take_cards(std::move(*found)); !taken)
            fatal_ = taken.error();
        });
  }

  Result<void> act_on(std::string_view line, const std::shared_ptr<Connection>& client) {
    nlohmann::json request;
    if (const auto parsed = parse_json(line, request); !parsed)
      return fail("the request is refused, because {}", parsed.error().message);
    try {
      if (request.at("protocol") != kDaemonProtocol)
        return fail("the daemon is of another release; restart it");
      if (!node_) return fail(kNoAnswer, "the daemon has found no card yet: {}", why_no_cards_);
      return serve_request(*node_, request, client);
    } catch (const std::exception& error) {
      return fail("the request is malformed: {}", error.what());
    }
  }

  bool hear_client(const std::shared_ptr<Connection>& client) {
    const auto end = client->received().find('\n');
    if (end == std::string_view::npos) return false;
    if (const auto taken = act_on(client->received().substr(0, end), client); !taken)
      client->finish(reply_line(failure_of(taken)));
    return true;
  }

  bool hear_scraper(Connection& client) {
    const auto response = http_response_to(client.received(), [&] {
      return metrics_text(node_.get(), clients_->clients_dropped() + scrapers_->clients_dropped(),
                          options_.job_metrics);
    });
    if (response) client.finish(*response);
    return response.has_value();
  }

  const DaemonOptions& options_;
  const SignalInbox signals_;
  Mailbox mailbox_;
  std::shared_ptr<const StateFolder> state_;
  Descriptor state_lock_;
  std::unique_ptr<PowerFiles> power_files_;
  std::unique_ptr<Node> node_;
  std::optional<Worker> search_;
  std::optional<Server> clients_;
  std::optional<Server> scrapers_;
  std::optional<SocketClaim> claim_;
  std::string why_no_cards_;
  std::optional<Error> fatal_;
};

}  // namespace

Result<void> run_daemon(const DaemonOptions& options) {
  // Its state must be no more open than StateFolder will believe, and no less than clients need.
  umask(022);
  allow_many_descriptors();
  Daemon daemon(options);
  return daemon.start().and_then([&] { return daemon.serve(); });
}

}  // namespace wattlap
