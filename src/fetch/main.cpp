// gpuyard-fetch: brings one dataset into a node's cache. The agent runs it; see shelf.h.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include "codec/json.h"
#include "codec/price_types.h"
#include "fetch/copy.h"
#include "fetch/hub.h"
#include "os/system.h"
#include "sizing/facts.h"

namespace {

using namespace gpuyard;
using namespace gpuyard::fetch;

// Another run may be at the same work, so a failure means nothing.
void empty_trash(const std::string& cache) {
  for (const std::string& name : os::list_folder(cache).value_or(std::vector<std::string>())) {
    if (name.starts_with(trash_prefix)) std::ignore = os::remove_tree(cache + "/" + name);
  }
}

Result<int> run(const Shelf& shelf, std::string_view room, std::string_view limit) {
  const std::string input = TRY(os::read_all(STDIN_FILENO, mib(2), "the order"));
  const auto lines = split(input, '\n');
  if (lines.size() != 2) return invalid("the order makes no sense");
  const auto dataset = TRY(codec::from_json<Dataset>(lines[0]));
  const auto credentials = TRY(codec::from_json<Environment>(lines[1]));
  TRY(check(dataset));
  if (!dataset.source) return invalid("it has no source");

  const os::Fd lock = TRY(os::lock_file(shelf.folder + "/lock", 1min));
  empty_trash(os::parent_of(shelf.folder));
  Gauge gauge(shelf, TRY(os::open_file(shelf.counts_file(), O_WRONLY | O_CREAT)),
              {TRY(parse_integer(room, 0, INT64_MAX / 1024))},
              {TRY(parse_integer(limit, 0, INT64_MAX / 1024))});
  start_http();
  const auto source = dataset.source->starts_with("s3://") ? TRY(s3_source(dataset, credentials))
                                                           : web_source(dataset, credentials);
  const Status made = make_copy(*source, dataset, shelf, gauge);
  if (made) return 0;
  if (!gauge.wanted()) return Failure(made.error());
  os::print(std::to_string(gauge.wanted()->count));
  return needs_room;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) return 0;  // the agent is asking whether it can be loaded
  umask(022);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  if (argc == 3 && std::string_view(argv[1]) == sizing::hub_argument)
    return describe_model(argv[2]);
  const Result<int> status =
      argc == 4 ? run({argv[1]}, argv[2], argv[3]) : invalid("only the agent runs this");
  if (!status) os::print(status.error().message);
  return status.value_or(failed);
}
