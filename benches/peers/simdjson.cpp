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

namespace {

// The least that stage 1 takes at a time, as in benches/common/jobs.rs.
constexpr size_t PIECE = 64 << 10;

void check(simdjson::error_code error) {
  if (error) throw simdjson::simdjson_error(error);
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

  std::string run(const std::string &job, const std::string &name) {
    use(name == "auto" ? simdjson::get_available_implementations().detect_best_supported()
                       : simdjson::get_available_implementations()[name]);
    auto start = std::chrono::steady_clock::now();
    job == "index" ? stage_one() : parse_many();
    std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::ostringstream reply;
    reply << time.count() << ' ' << kernel->name();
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
#ifdef SIMDJSON_THREADS_ENABLED
    parser.threaded = false;
#endif
    check(parser.allocate(batch));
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

  std::string json;
  size_t size = 0, batch = 0, least_batch;
  const simdjson::implementation *kernel = nullptr;
  simdjson::dom::parser parser;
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
