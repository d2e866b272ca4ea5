// simdjson's side of scripts/compare_parsers. examples/stopwatch/protocol.rs describes the requests.

#include <simdjson.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// The least that stage 1 takes at a time, as in benches/common/jobs.rs.
constexpr size_t PIECE = 64 << 10;

void check(simdjson::error_code error) {
  if (error) throw simdjson::simdjson_error(error);
}

using Path = std::vector<std::string>;

// The parts of `text` between separators.
Path split(const std::string &text, char separator) {
  Path parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

// Calls `visit` with the values at `path`, from its step `at` on, until that says yes. `?` is any element of a list.
template <class Value, class Visit> bool any_at(Value &value, const Path &path, size_t at, const Visit &visit) {
  simdjson::ondemand::value inner;
  auto passes = [&] { return at + 1 == path.size() ? visit(inner) : any_at(inner, path, at + 1, visit); };
  if (path[at] != "?") return !value.find_field_unordered(path[at]).get(inner) && passes();
  simdjson::ondemand::array list;
  if (value.get_array().get(list)) return false;
  for (auto element : list) {
    if (!element.get(inner) && passes()) return true;
  }
  return false;
}

class Stopwatch {
public:
  explicit Stopwatch(size_t least_batch) : least_batch(least_batch) {}

  void load(const std::string &path) {
    size = std::filesystem::file_size(path);
    json.resize(size + simdjson::SIMDJSON_PADDING);
    if (!std::ifstream(path, std::ios::binary).read(json.data(), size)) throw std::runtime_error("cannot read " + path);
    size_t longest = 0;
    for (size_t at = 0, end; at < size; at = end) {
      end = line_end(at);
      longest = std::max(longest, end - at);
    }
    batch = std::max(least_batch, longest + PIECE);
    kernel = nullptr;
  }

  std::string run(const std::string &job, const std::string &variant) {
    size_t space = std::min(variant.find(' '), variant.size());
    std::string name = variant.substr(0, space), query = variant.substr(std::min(space + 1, variant.size()));
    if (!query.empty()) out.assign(size, ' ');
    out.clear();
    use(name == "auto" ? simdjson::get_available_implementations().detect_best_supported()
                       : simdjson::get_available_implementations()[name]);
    auto start = std::chrono::steady_clock::now();
    job == "index" ? stage_one() : job == "select" ? select(query) : job == "where" ? filter(query) : parse_many();
    std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::ostringstream reply;
    reply << time.count() << ' ' << kernel->name();
    if (!query.empty()) reply << ' ' << std::count(out.begin(), out.end(), '\n');
    return reply.str();
  }

private:
  size_t line_end(size_t from) const {
    return std::min(std::string_view(json.data(), size).find('\n', from), size - 1) + 1;
  }

  // A new parser reads one batch untimed, so that its buffers are touched as our output is.
  void use(const simdjson::implementation *wanted) {
    if (!wanted || !wanted->supported_by_runtime_system()) throw std::runtime_error("this CPU lacks that kernel");
    if (kernel == wanted) return;
    simdjson::get_active_implementation() = kernel = wanted;
    parser = simdjson::dom::parser();
    on_demand = simdjson::ondemand::parser();
#ifdef SIMDJSON_THREADS_ENABLED
    parser.threaded = on_demand.threaded = false;
#endif
    check(parser.allocate(batch));
    check(on_demand.allocate(batch));
    simdjson::dom::document_stream records = parser.parse_many(json.data(), std::min(size, batch), batch);
    for (auto record : records) {
      if (record.error()) break;
    }
  }

  void stage_one() {
    for (size_t at = 0, end; at < size; at = end) {
      end = line_end(at + PIECE);
      auto piece = reinterpret_cast<const uint8_t *>(json.data()) + at;
      auto error = parser.implementation->stage1(piece, end - at, simdjson::stage1_mode::regular);
      if (error != simdjson::EMPTY) check(error);
    }
  }

  void parse_many() {
    simdjson::dom::document_stream records = parser.parse_many(json.data(), size, batch);
    for (auto record : records) check(record.error());
    if (records.truncated_bytes() > 0) throw std::runtime_error("the last record is cut short");
  }

  // On-Demand does not check what it passes over. `keys` are top-level ones, with commas between them.
  void select(const std::string &keys) {
    Path wanted = split(keys, ',');
    simdjson::ondemand::document_stream records = on_demand.iterate_many(json.data(), size, batch);
    for (simdjson::ondemand::document_reference record : records) {
      size_t start = out.size();
      for (const std::string &key : wanted) {
        std::string_view text;
        if (!record.find_field_unordered(key).raw_json().get(text)) out.append(",\"").append(key).append("\":").append(text);
      }
      if (out.size() == start) out += '{';
      out[start] = '{';
      out += "}\n";
    }
  }

  // `test` is `PATH > NUMBER` or `PATH > "STRING"`, without quoted keys or escapes.
  void filter(const std::string &test) {
    size_t sign = test.find(" > ");
    Path path = split(test.substr(0, sign), '.');
    std::string bound = test.substr(sign + 3);
    bool is_string = bound[0] == '"';
    double least = is_string ? 0 : std::stod(bound);
    if (is_string) bound = bound.substr(1, bound.size() - 2);
    auto passes = [&](simdjson::ondemand::value &value) {
      std::string_view text;
      double number;
      return is_string ? !value.get_string().get(text) && text > bound : !value.get_double().get(number) && number > least;
    };
    simdjson::ondemand::document_stream records = on_demand.iterate_many(json.data(), size, batch);
    for (auto at = records.begin(); at != records.end(); ++at) {
      simdjson::ondemand::document_reference record = *at;
      if (any_at(record, path, 0, passes)) out.append(json, at.current_index(), line_end(at.current_index()) - at.current_index());
    }
  }

  std::string json, out;
  size_t size = 0, batch = 0, least_batch;
  const simdjson::implementation *kernel = nullptr;
  simdjson::dom::parser parser;
  simdjson::ondemand::parser on_demand;
};

} // namespace

int main(int count, char **arguments) {
  if (count != 2) return std::cerr << "run scripts/compare_parsers instead\n", 2;
  Stopwatch stopwatch(std::stoull(arguments[1]));
  for (std::string verb, job, rest; std::cin >> verb;) {
    if (verb == "run") std::cin >> job;
    std::getline(std::cin.ignore(), rest);
    try {
      std::string reply = verb == "run" ? stopwatch.run(job, rest) : (stopwatch.load(rest), "");
      std::cout << "ok " << reply << std::endl;
    } catch (const std::exception &error) {
      std::cout << "error " << error.what() << std::endl;
    }
  }
}
