// wattlap-load JOB [KEY=VALUE]... [-- COMMAND...], as `wattlap diag` calls it. diag/load_link.cpp reads
// the answer.
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "diag/load/loads.hpp"

namespace wattlap::load {
namespace {

using Request = std::map<std::string, std::string>;

const std::string& needed(const Request& request, const std::string& key) {
  if (!request.contains(key)) throw Unable(fmt::format("wattlap-load was not given {}=", key));
  return request.at(key);
}

/// The numbers come from another process's list, so the address is checked again.
Device device_for(const Request& request, const std::string& role, const std::vector<Device>& devices) {
  const std::size_t index = std::stoul(needed(request, role));
  if (index >= devices.size() || devices[index].address != needed(request, role + "-address"))
    throw Unable("OpenCL's devices have changed since they were listed");
  return devices[index];
}

void open_library(const std::string& name) {
  if (dlopen(name.c_str(), RTLD_LAZY)) return;
  const std::string why = dlerror();
  // The loader has no code for this case.
  if (why.starts_with(name + ": cannot open shared object file: No such")) {
    say("figure", "missing 1");
    throw Unable(why);
  }
  throw std::runtime_error(why);
}

void run_load(const std::string& job, const Request& request) {
  const Api api(needed(request, "library"));
  const std::vector<Device> devices = find_devices(api);
  if (job == "list") {
    for (const Device& device : devices) say("device", device.address + " " + device.name);
    return;
  }
  Sizes sizes{.free_share = std::stod(needed(request, "free")),
              .matrix = std::stoul(needed(request, "matrix")),
              .seconds = std::stod(needed(request, "seconds"))};
  if (request.contains("memory")) sizes.memory_bytes = std::stoull(request.at("memory"));
  std::vector<Device> used{device_for(request, "device", devices)};
  if (job == "peer_copy") used.push_back(device_for(request, "peer", devices));
  cl_context context = Session::make_context(api, used);
  Session card(api, used.front(), context);
  if (job == "peer_copy") {
    Session peer(api, used.back(), context);
    test_peer_copy(card, peer, sizes);
    return;
  }
  const std::map<std::string, void (*)(Session&, const Sizes&)> loads{{"memory", test_memory},
                                                                      {"host_copy", test_host_copy},
                                                                      {"matrix", test_matrix},
                                                                      {"memory_bandwidth", test_bandwidth},
                                                                      {"power", draw_power}};
  if (!loads.contains(job)) throw Unable(fmt::format("wattlap-load has no load '{}'", job));
  loads.at(job)(card, sizes);
}

void serve(const std::string& job, char** words) {
  Request request;
  for (; *words != nullptr && std::string_view(*words) != "--"; ++words) {
    const std::string word = *words;
    const std::string key = word.substr(0, word.find('='));
    const std::string value = word.substr(word.find('=') + 1);
    if (key == "unset") unsetenv(value.c_str());
    if (key == "set") putenv(*words + key.size() + 1);
    request[key] = value;
  }
  if (job == "open") {
    open_library(needed(request, "library"));
  } else if (job == "command" && words[0] != nullptr && words[1] != nullptr) {
    supervise(words + 1);
  } else {
    run_load(job, request);
  }
}

}  // namespace
}  // namespace wattlap::load

int main(int argc, char** argv) {
  using namespace wattlap::load;
  if (argc < 3) {
    std::fputs("wattlap-load runs the loads of 'wattlap diag'; see 'wattlap diag --help'\n", stderr);
    return 2;
  }
  try {
    serve(argv[1], argv + 2);
    say("done", "");
  } catch (const Unable& reason) {
    say("unable", reason.what());
  } catch (const NoRoom& reason) {
    say("unable", std::string("there is too little memory: ") + reason.what());
  } catch (const std::bad_alloc&) {
    say("unable", "the host has too little memory");
  } catch (const std::exception& error) {
    say("error", error.what());
  }
  // The kernel frees the card. A runtime's own exit handlers can crash or hang, after a good result.
  _exit(0);
}
