#include "report/writer.hpp"

#include "report/user_text.hpp"
#include "report/write_json.hpp"

namespace wattlap {

std::string to_json_text(Report report) {
  clean_user_text(report);
  JsonWriter json;
  write_json(json, report);
  return json.take();
}

}  // namespace wattlap
