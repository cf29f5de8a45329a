// gpuyard-extract: turns one document into passages. The server runs it; see extraction.h.
#include <unistd.h>

#include <new>

#include "codec/json.h"
#include "extract/formats.h"
#include "extract/sandbox.h"
#include "os/file.h"

namespace {

using namespace gpuyard;
using namespace gpuyard::extract;

Result<Extraction> run(std::string_view name) try {
  TRY(enter_sandbox());
  return read_document(name, TRY(os::read_all(STDIN_FILENO, max_document, "the document")));
} catch (const std::bad_alloc&) {
  return invalid("reading it takes more than {} of memory", max_memory);
}

}  // namespace

int main(int argc, char** argv) {
  Result<Extraction> extraction = argc == 2 ? run(argv[1]) : invalid("only the server runs this");
  if (!extraction) extraction = Extraction{.note = extraction.error().message};
  return os::write_all(STDOUT_FILENO, codec::to_json(*extraction), "the passages") ? 0 : 1;
}
