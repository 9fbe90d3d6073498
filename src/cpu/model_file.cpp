#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "cpu/model.hpp"
#include "cpu/topology.hpp"
#include "launch/provenance.hpp"
#include "report/write_json.hpp"

namespace wattlap {
namespace {

using nlohmann::json;

constexpr double kLargestModelNumber = 1e30;

void write_law(JsonWriter& out, const CpuModel& model, const PowerLaw& law) {
  const auto write_terms = [&](const char* name, const std::vector<double>& terms) {
    const auto object = out.key(name).object();
    for (std::size_t index = 0; index < terms.size(); ++index)
      out.key(model.predictors[index].name).value(terms[index]);
  };
  out.key("intercept_w").value(law.intercept_w);
  write_terms("coefficients", law.linear);
  if (model.has_root_terms()) write_terms("sqrt_coefficients", law.root);
}

void write_laws(JsonWriter& out, const CpuModel& model) {
  if (!model.needs_frequency()) return write_law(out, model, model.laws.at(0));
  out.key("intercept_w").null();
  out.key("coefficients").null();
  const auto list = out.key("by_frequency").array();
  for (const auto& [mhz, law] : model.laws) {
    const auto object = out.object();
    out.key("freq_mhz").value(mhz);
    write_law(out, model, law);
  }
}

void write_training(JsonWriter& out, const CpuModel& model) {
  {
    const auto events = out.key("events").object();
    for (const Predictor& predictor : model.predictors) out.key(predictor.name).value(predictor.event);
  }
  {
    const auto ranges = out.key("training_range").object();
    for (const Predictor& predictor : model.predictors)
      write_json(out.key(predictor.name), predictor.trained_on);
  }
  out.key("rows").value(model.rows);
  if (!model.validation) return;
  const auto validation = out.key("validation").object();
  out.key("mean_error").value(model.validation->mean_error);
  out.key("max_error").value(model.validation->max_error);
  out.key("worst_workload").value(model.validation->worst_workload);
  write_json(out.key("errors"), model.validation->errors);
}

/// Null if it is absent, or if `object` is no object.
const json& member_of(const json& object, std::string_view name) {
  static const json absent;
  const auto found = object.find(std::string(name));
  return found == object.end() ? absent : *found;
}

double number_in(const json& value, std::string_view name) {
  if (value.is_number() && std::abs(value.get<double>()) < kLargestModelNumber) return value.get<double>();
  throw std::invalid_argument(fmt::format("{} should be a number", shortened(name, 60)));
}

std::optional<std::string> text_in(const json& object, const std::string& name) {
  const json& value = member_of(object, name);
  if (value.is_null()) return std::nullopt;
  if (value.is_string()) return value.get<std::string>();
  throw std::invalid_argument(fmt::format("{} should be text", shortened(name, 60)));
}

std::vector<Predictor> read_predictors(const json& document, const json& coefficients) {
  if (!coefficients.is_object() || coefficients.empty() || coefficients.size() > kMostPredictors)
    throw std::invalid_argument(
        fmt::format("coefficients should name from 1 to {} predictors", kMostPredictors));
  std::vector<Predictor> predictors;
  for (const auto& entry : coefficients.items()) {
    Predictor predictor{entry.key(), text_in(member_of(document, "events"), entry.key())};
    if (const json& range = member_of(member_of(document, "training_range"), entry.key()); !range.is_null()) {
      if (!range.is_array() || range.size() != 2)
        throw std::invalid_argument("a training_range should be [low, high]");
      predictor.trained_on = {number_in(range[0], "training_range"), number_in(range[1], "training_range")};
    }
    predictors.push_back(std::move(predictor));
  }
  return predictors;
}

PowerLaw read_law(const json& object, const std::vector<Predictor>& predictors) {
  PowerLaw law{.intercept_w = number_in(member_of(object, "intercept_w"), "intercept_w")};
  for (const Predictor& predictor : predictors) {
    const json& root = member_of(member_of(object, "sqrt_coefficients"), predictor.name);
    law.linear.push_back(
        number_in(member_of(member_of(object, "coefficients"), predictor.name), predictor.name));
    law.root.push_back(root.is_null() ? 0 : number_in(root, predictor.name));
  }
  return law;
}

CpuModel read_model(const json& document) {
  CpuModel model{.cpu = text_in(document, "cpu"),
                 .reference = text_in(document, "reference"),
                 .method = text_in(document, "method").value_or("")};
  if (const json& laws = member_of(document, "by_frequency"); laws.is_array() && !laws.empty()) {
    model.predictors = read_predictors(document, member_of(laws.front(), "coefficients"));
    for (const json& law : laws) {
      const double mhz = number_in(member_of(law, "freq_mhz"), "freq_mhz");
      if (mhz <= 0) throw std::invalid_argument("freq_mhz should be above 0");
      model.laws[mhz] = read_law(law, model.predictors);
    }
  } else {
    model.predictors = read_predictors(document, member_of(document, "coefficients"));
    model.laws[0] = read_law(document, model.predictors);
  }
  if (const json& validation = member_of(document, "validation"); !validation.is_null()) {
    model.validation = {.mean_error = std::abs(number_in(member_of(validation, "mean_error"), "mean_error")),
                        .max_error = std::abs(number_in(member_of(validation, "max_error"), "max_error"))};
  }
  return model;
}

}  // namespace

std::string to_json_text(const CpuModel& model, const std::vector<Warning>* warnings) {
  JsonWriter out;
  {
    const auto object = out.object();
    out.key("format_version").value(kCpuModelFormat);
    out.key("generator").value(generator());
    out.key("cpu").value(model.cpu);
    out.key("reference").value(model.reference);
    out.key("method").value(model.method);
    out.key("form").value(model.form);
    write_laws(out, model);
    write_training(out, model);
    if (warnings != nullptr) write_json(out.key("warnings"), *warnings);
  }
  return out.take();
}

Result<CpuModel> parse_cpu_model(std::string_view text) {
  json document;
  if (const auto parsed = parse_json(text, document); !parsed) return failure_of(parsed);
  const json& format = member_of(document, "format_version");
  if (!format.is_number()) return fail("it is not a CPU model: it has no format_version");
  if (format != kCpuModelFormat)
    return fail("its format_version is {}, and this wattlap reads only {}", format.dump(), kCpuModelFormat);
  try {
    return read_model(document);
  } catch (const std::invalid_argument& error) {
    return fail("{}", error.what());
  }
}

Result<CpuModel> load_cpu_model(const std::string& path) {
  auto model = read_text_file(path).and_then([](const std::string& text) { return parse_cpu_model(text); });
  if (!model) return fail("{}: {}", path, model.error().message);
  if (const std::string here = cpu_identity(); model->cpu && *model->cpu != here) {
    return fail("{}: it was made for another CPU, {}, and this is {}; run 'wattlap cpu calibrate' here", path,
                shortened(*model->cpu, 120), here);
  }
  return model;
}

}  // namespace wattlap
