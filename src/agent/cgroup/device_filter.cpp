#include "agent/cgroup/device_filter.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "os/file.h"

namespace gpuyard::agent {
namespace {

using Program = std::vector<bpf_insn>;

constexpr std::uint8_t verdict = BPF_REG_0;
constexpr std::uint8_t request = BPF_REG_1;
constexpr std::uint8_t kind = BPF_REG_2;
constexpr std::uint8_t major_number = BPF_REG_3;
constexpr std::uint8_t minor_number = BPF_REG_4;

bpf_insn load(std::uint8_t into, std::int16_t offset) {
  return {.code = BPF_LDX | BPF_MEM | BPF_W, .dst_reg = into, .src_reg = request, .off = offset};
}

bpf_insn skip_unless(std::uint8_t subject, std::uint32_t equals, std::int16_t instructions) {
  return {.code = BPF_JMP | BPF_JNE | BPF_K,
          .dst_reg = subject,
          .off = instructions,
          .imm = static_cast<std::int32_t>(equals)};
}

void answer(Program& program, bool allowed) {
  program.push_back({.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = verdict, .imm = allowed});
  program.push_back({.code = BPF_JMP | BPF_EXIT});
}

Program compile(const std::vector<devices::DeviceNumber>& denied) {
  Program program = {
      load(kind, offsetof(bpf_cgroup_dev_ctx, access_type)),
      // The upper half says whether it is to be read, written or made. All three are denied.
      {.code = BPF_ALU64 | BPF_AND | BPF_K, .dst_reg = kind, .imm = 0xffff},
      load(major_number, offsetof(bpf_cgroup_dev_ctx, major)),
      load(minor_number, offsetof(bpf_cgroup_dev_ctx, minor)),
  };
  for (const devices::DeviceNumber& device : denied) {
    program.push_back(skip_unless(kind, BPF_DEVCG_DEV_CHAR, 4));
    program.push_back(skip_unless(major_number, device.major, 3));
    program.push_back(skip_unless(minor_number, device.minor, 2));
    answer(program, false);
  }
  answer(program, true);
  return program;
}

// The kernel refuses a request in which any unused byte is set.
bpf_attr blank_attributes() {
  bpf_attr attributes;
  std::memset(&attributes, 0, sizeof attributes);
  return attributes;
}

int bpf(bpf_cmd command, bpf_attr& attributes) {
  return static_cast<int>(syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

}  // namespace

Status attach_device_filter(const std::string& cgroup,
                            const std::vector<devices::DeviceNumber>& denied) {
  const os::Fd target = TRY(os::open_file(cgroup, O_RDONLY | O_DIRECTORY));
  const Program program = compile(denied);

  bpf_attr loading = blank_attributes();
  loading.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  loading.insns = reinterpret_cast<std::uintptr_t>(program.data());
  loading.insn_cnt = program.size();
  loading.license = reinterpret_cast<std::uintptr_t>("Apache-2.0");
  const os::Fd filter(bpf(BPF_PROG_LOAD, loading));
  if (!filter) return os::errno_failure("load the device filter for", cgroup);

  bpf_attr attaching = blank_attributes();
  attaching.target_fd = target.get();
  attaching.attach_bpf_fd = filter.get();
  attaching.attach_type = BPF_CGROUP_DEVICE;
  attaching.attach_flags = BPF_F_ALLOW_MULTI;
  if (bpf(BPF_PROG_ATTACH, attaching) != 0) {
    return os::errno_failure("attach the device filter to", cgroup);
  }
  return {};
}

}  // namespace gpuyard::agent
