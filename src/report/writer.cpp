#include "report/writer.hpp"

#include "report/write_json.hpp"

namespace wattlap {

std::string to_json_text(const Report& report) {
  JsonWriter json;
  write_json(json, report);
  return json.take();
}

}  // namespace wattlap
