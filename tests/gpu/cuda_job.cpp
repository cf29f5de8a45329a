// A CUDA program that needs only the driver. It runs a kernel on every card that it can see and
// prints "UUID computed" for each, or "no cards". A wrong result or a failed call exits 1.
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

// The driver API's types, under the sizes that cuda.h gives them.
using Code = int;
using Card = int;
using Handle = void*;
using Address = unsigned long long;
using Uuid = std::array<unsigned char, 16>;

constexpr Code no_device = 100;
constexpr unsigned blocks = 64;
constexpr unsigned threads = 128;

// out[i] = i * i + 1. The driver compiles it for whatever card it has, from Kepler on.
constexpr const char* kernel = R"ptx(
.version 6.0
.target sm_30
.address_size 64
.visible .entry squares(.param .u64 out) {
  .reg .u32 %block, %width, %thread, %i, %value;
  .reg .u64 %base, %place;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, %width, %thread;
  mad.lo.u32 %value, %i, %i, 1;
  ld.param.u64 %base, [out];
  cvta.to.global.u64 %base, %base;
  mad.wide.u32 %place, %i, 4, %base;
  st.global.u32 [%place], %value;
  ret;
}
)ptx";

[[noreturn]] void give_up(const char* what, int detail = 0) {
  (void)std::fprintf(stderr, "cuda-job: %s failed (%d)\n", what, detail);
  std::exit(1);
}

// The arguments' types make the signature, so each must be exactly the one that cuda.h declares.
template <class... Args>
Code attempt(const char* function, Args... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) give_up("loading libcuda.so.1");
  void* address = dlsym(driver, function);
  if (address == nullptr) give_up(function);
  return reinterpret_cast<Code (*)(Args...)>(address)(arguments...);
}

template <class... Args>
void call(const char* function, Args... arguments) {
  if (const Code code = attempt(function, arguments...)) give_up(function, code);
}

std::vector<unsigned> squares_on(Card card) {
  Handle context = nullptr;
  Handle module = nullptr;
  Handle function = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, card);
  call("cuCtxSetCurrent", context);
  call("cuModuleLoadData", &module, kernel);
  call("cuModuleGetFunction", &function, module, "squares");

  std::vector<unsigned> results(std::size_t{blocks} * threads);
  const std::size_t size = results.size() * sizeof(unsigned);
  Address out = 0;
  call("cuMemAlloc_v2", &out, size);
  std::array<void*, 1> parameters = {&out};
  call("cuLaunchKernel", function, blocks, 1U, 1U, threads, 1U, 1U, /*shared bytes*/ 0U,
       /*stream*/ Handle{}, parameters.data(), /*extra*/ Handle{});
  call("cuCtxSynchronize");
  call("cuMemcpyDtoH_v2", results.data(), out, size);
  return results;
}

void print_uuid(Card card) {
  Uuid uuid = {};
  call("cuDeviceGetUuid", &uuid, card);
  std::printf("GPU");
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    std::printf("%s%02x", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
  }
}

}  // namespace

int main() {
  int count = 0;
  const Code started = attempt("cuInit", 0U);
  if (started != 0 && started != no_device) give_up("cuInit", started);
  if (started == 0) call("cuDeviceGetCount", &count);
  if (count == 0) std::puts("no cards");

  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Card card = 0;
    call("cuDeviceGet", &card, ordinal);
    const std::vector<unsigned> results = squares_on(card);
    for (unsigned i = 0; i < results.size(); ++i) {
      if (results[i] != i * i + 1) give_up("checking a result", static_cast<int>(i));
    }
    print_uuid(card);
    std::puts(" computed");
  }
}
