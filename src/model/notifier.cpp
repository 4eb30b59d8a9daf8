#include "model/notifier.h"

#include <utility>

namespace sonde {

void Notifier::tell(std::function<void(Listener&)> news) {
  if (has_failed_) return;
  loop_.post([alive = std::weak_ptr(alive_), this, news = std::move(news)] {
    if (alive.lock()) news(listener_);
  });
}

void Notifier::notice(const std::string& message) {
  tell([message](Listener& listener) { listener.on_notice(message); });
}

void Notifier::error(const std::string& message) {
  tell([message](Listener& listener) { listener.on_error(message); });
}

void Notifier::fail(const std::string& message, int code) {
  tell([this, message, code](Listener& listener) {
    before_failure_is_told();
    listener.on_failure(message, code);
  });
  has_failed_ = true;
  on_failure();
}

}  // namespace sonde
