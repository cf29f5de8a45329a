// The CLI's connection to its pool.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json.h"
#include "net/client.h"
#include "net/duplex.h"
#include "protocol/client_file.h"

namespace gpuyard::cli {

// Where `login` keeps its file.
std::string login_folder();

// A path below /api/v1, from parts that may hold anything.
std::string api_path(std::initializer_list<std::string_view> parts);

// A request that may or may not have arrived is sent again, under the same idempotency key.
class Session {
 public:
  // By GPUYARD_CONFIG, else the last login, else the default data folder.
  static Result<Session> open();
  static Result<Session> open(const protocol::ClientFile& file);

  const std::string& url() const { return url_; }
  const std::optional<std::string>& ca_file() const { return ca_file_; }
  // How long a server that has answered once may be away.
  void set_patience(Duration patience) { patience_ = patience; }

  // Each gives the reply's JSON. A refusal is an error.
  Result<std::string> get(std::string path, net::Fields query = {});
  Result<std::string> send(std::string method, std::string path, std::string body = {},
                           net::Fields query = {});
  // All the pages of a list, as one array.
  Result<std::string> list(const std::string& path, net::Fields query = {});

  // The same as records. Reading a page takes longer than fetching one, so two are read at once.
  template <class T>
  Result<std::vector<T>> records(const std::string& path, net::Fields query = {}) {
    std::vector<std::future<Result<std::vector<T>>>> pages;
    TRY(each_page(path, std::move(query), [&](std::string json) {
      if (pages.size() >= 2) pages[pages.size() - 2].wait();
      pages.push_back(std::async([json = std::move(json)]() mutable {
        return codec::from_json<std::vector<T>>(std::exchange(json, {}));
      }));
    }));
    std::vector<T> all;
    for (auto& page : pages) {
      for (T& record : TRY(page.get())) all.push_back(std::move(record));
    }
    return all;
  }

  // Reads a stream to its proper end. `query` is asked again at each try, so that it can resume.
  Status stream(const std::string& path, const std::function<net::Fields()>& query,
                const std::function<void(std::string_view)>& on_bytes);

  // POSTs on a new connection, which then speaks `protocol`. It is tried once, and any thread may.
  Result<std::unique_ptr<net::Duplex>> upgrade(std::string path, std::string body,
                                               std::string_view protocol) const;

 private:
  Status each_page(const std::string& path, net::Fields query,
                   const std::function<void(std::string)>& on_page);
  net::Request request(std::string method, std::string path, net::Fields query) const;
  Result<net::Response> persist(const std::function<Result<net::Response>()>& attempt,
                                bool changes);

  net::ClientOptions options_;
  std::unique_ptr<net::Client> client_;
  std::string url_;
  std::optional<std::string> ca_file_;
  std::string token_;
  Duration patience_ = 30s;
  bool has_answered_ = false;
};

}  // namespace gpuyard::cli
