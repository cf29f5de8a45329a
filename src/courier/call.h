// One exchange with a receiver through libcurl. No redirect is followed.
#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "model/receiver.h"

namespace gpuyard::courier {

class Call {
 public:
  // The receiver must outlast it.
  Call(const Receiver& receiver, const std::string& url);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  template <class T>
  void set(CURLoption option, T value) {
    understood_ &= curl_easy_setopt(curl_, option, value) == CURLE_OK;
  }
  void set_list(CURLoption option, const std::vector<std::string>& items);

  Status perform();
  // Gives the reply's body. Any status but 2xx is a failure.
  Result<std::string> post(const std::string& json, std::vector<std::string> headers = {});

  // The last line of an SMTP server's that told of a failure.
  const std::string& complaint() const { return complaint_; }

 private:
  CURL* curl_;
  bool understood_ = true;
  std::vector<curl_slist*> lists_;
  std::array<char, CURL_ERROR_SIZE> detail_ = {};
  std::string body_;
  std::string complaint_;
};

}  // namespace gpuyard::courier
