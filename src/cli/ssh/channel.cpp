#include "cli/ssh/channel.h"

#include <libssh/server.h>

#include <algorithm>

#include "base/text.h"
#include "cli/carry.h"
#include "cli/entering.h"
#include "os/system.h"
#include "protocol/shell.h"

namespace gpuyard::cli {
namespace {

using protocol::Frame;

constexpr std::size_t piece_size = 128 << 10;
constexpr std::size_t most_variables = 128;
constexpr int connection_failed = 255;  // as ssh has it

// Where the distributions keep it.
constexpr const char* find_sftp_server = R"(
for server in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh /usr/libexec; do
  [ -x $server/sftp-server ] && exec $server/sftp-server
done
command -v sftp-server >/dev/null && exec sftp-server
echo "gpuyard: the job has no sftp-server; install openssh-sftp-server there, or use rsync" >&2
exit 127)";

SshChannel& own(void* self) {
  return *static_cast<SshChannel*>(self);
}

}  // namespace

SshChannel::SshChannel(const SshTarget& target, ssh_channel channel,
                       std::optional<JobStream> stream)
    : target_(target),
      channel_(channel),
      request_{.purpose = protocol::Purpose::exec, .rank = target.rank},
      stream_(std::move(stream)),
      session_(!stream_) {
  ssh_callbacks_init(&callbacks_);
  callbacks_.userdata = this;
  callbacks_.channel_close_function = [](ssh_session, ssh_channel, void* self) {
    own(self).closed_by_peer_ = true;
  };
  callbacks_.channel_pty_request_function = [](ssh_session, ssh_channel, const char* term,
                                               int columns, int rows, int, int, void* self) {
    own(self).request_.terminal.emplace();
    if (is_utf8(term) && *term != '\0') own(self).request_.env["TERM"] = term;
    own(self).resize(columns, rows);
    return 0;
  };
  callbacks_.channel_pty_window_change_function = [](ssh_session, ssh_channel, int columns,
                                                     int rows, int, int, void* self) {
    own(self).resize(columns, rows);
    return 0;
  };
  callbacks_.channel_env_request_function = [](ssh_session, ssh_channel, const char* name,
                                               const char* value, void* self) {
    Environment& env = own(self).request_.env;
    const bool fit = is_utf8(name) && is_utf8(value) && check_variables({{name, value}});
    if (!fit || env.size() >= most_variables) return 1;
    env[name] = value;
    return 0;
  };
  callbacks_.channel_shell_request_function = [](ssh_session, ssh_channel, void* self) {
    return own(self).run(protocol::shell_command({}));
  };
  callbacks_.channel_exec_request_function = [](ssh_session, ssh_channel, const char* command,
                                                void* self) {
    return is_utf8(command) ? own(self).run(protocol::shell_command({"-c", command})) : 1;
  };
  callbacks_.channel_subsystem_request_function = [](ssh_session, ssh_channel, const char* name,
                                                     void* self) {
    return std::string_view(name) == "sftp" ? own(self).run({"sh", "-c", find_sftp_server}) : 1;
  };
  callbacks_.channel_signal_function = [](ssh_session, ssh_channel, const char* name, void* self) {
    if (own(self).stream_) own(self).stream_->signal(name);
  };
  ssh_set_channel_callbacks(channel_, &callbacks_);
}

SshChannel::~SshChannel() {
  ssh_remove_channel_callbacks(channel_, &callbacks_);
  ssh_channel_free(channel_);
}

int SshChannel::run(std::vector<std::string> command) {
  if (stream_) return 1;
  request_.command = std::move(command);
  auto stream = JobStream::open(target_.session, target_.job, request_);
  if (!stream) {
    os::tell(text("gpuyard: {}", stream.error()));
    return 1;
  }
  stream_ = *std::move(stream);
  return 0;
}

void SshChannel::resize(int columns, int rows) {
  const protocol::WindowSize size{rows, columns};
  if (!request_.terminal || !protocol::check(size)) return;
  request_.terminal = size;
  if (stream_) stream_->resize(size);
}

void SshChannel::serve(const pollfd& polled) {
  if (stream_) stream_->serve(polled);
}

bool SshChannel::advance() {
  if (!stream_) return !closed_by_peer_;
  pass_input();
  // A connection that both sides have ended in good order may still have input under way.
  if (closed_by_peer_) return output_ended_ && !stream_->over();
  pass_output();
  if (stream_->next() || !stream_->over()) return true;
  end();
  return false;
}

// libssh opens its window at every read, however much it still holds. So we take all or nothing.
void SshChannel::pass_input() {
  while (!input_ended_) {
    if (input_.empty()) {
      const int waiting = ssh_channel_poll(channel_, 0);
      if (waiting == 0 && !closed_by_peer_) return;
      input_.resize(std::max(waiting, 0));
      const int size =
          waiting > 0 ? ssh_channel_read_nonblocking(channel_, input_.data(), waiting, 0) : -1;
      input_.resize(std::max(size, 0));
      input_ended_ = size < 0;
      if (input_ended_) stream_->end_input();
      if (size <= 0) return;
    }
    const std::size_t size = std::min({input_.size(), stream_->room(), piece_size});
    if (size == 0) return;
    stream_->send_input(std::string_view(input_).substr(0, size));
    input_.erase(0, size);
  }
}

void SshChannel::pass_output() {
  while (const auto piece = stream_->next()) {
    if (piece->kind == Frame::out_end) {
      ssh_channel_send_eof(channel_);
      output_ended_ = true;
    }
    const bool note = piece->kind == Frame::note;
    const std::string line = note ? note_line(piece->bytes, request_.terminal.has_value()) : "";
    const std::size_t window = ssh_channel_window_size(channel_);
    // A note goes whole or waits.
    const std::string_view bytes = note ? line : piece->bytes.substr(0, window);
    if (!piece->bytes.empty() && (window == 0 || window < bytes.size())) return;
    int written = 0;
    if (!bytes.empty() && (session_ || !note)) {
      const auto write = piece->kind == Frame::out ? ssh_channel_write : ssh_channel_write_stderr;
      written = write(channel_, bytes.data(), bytes.size());
      if (written <= 0) return;
    }
    stream_->take(note ? piece->bytes.size() : written);
  }
}

void SshChannel::end() {
  if (!stream_->whole()) os::tell(text("gpuyard: lost the connection to job {}", target_.job));
  if (session_) {
    ssh_channel_request_send_exit_status(channel_, stream_->status().value_or(connection_failed));
  }
  ssh_channel_close(channel_);
}

}  // namespace gpuyard::cli
