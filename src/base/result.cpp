#include "base/result.h"

#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace gpuyard {

std::string to_text(const Error& error) {
  std::string out;
  if (!error.file.empty()) {
    out = error.line > 0 ? text("{}:{}: ", error.file, error.line) : error.file + ": ";
  }
  if (!error.field.empty()) out += error.field + ": ";
  return printable(out) + error.message;  // a field is whatever key the document had
}

Failure in_field(std::string_view field, Failure failure) {
  std::string& path = failure.value().field;
  path = text("{}{}{}", field, path.empty() || path.front() == '[' ? "" : ".", path);
  return failure;
}

void broken_invariant(const char* condition, const char* file, int line) {
  (void)std::fprintf(stderr, "gpuyard: %s:%d: broken invariant: %s\n", file, line, condition);
  std::abort();
}

}  // namespace gpuyard
