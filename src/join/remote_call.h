// Calling a function of `Session` on another host. Both ends run the same program, so the code that
// sends a call also registers the code that serves it, and there is no list of calls to keep.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>

#include "join/serialization.h"

namespace sonde::join {

// Reads a call's arguments, makes the call, and returns its encoded result.
using CallHandler = std::string (*)(Session&, Reader&);

inline std::map<std::string, CallHandler>& call_handlers() {
  static std::map<std::string, CallHandler> handlers;
  return handlers;
}

template <auto function, class Signature = decltype(function)>
class RemoteCall;

template <auto function, class Returned, class... Parameters>
class RemoteCall<function, Returned (Session::*)(Parameters...)> {
  template <class T>
  using Owned =
      std::conditional_t<std::is_same_v<T, std::string_view>, std::string, std::decay_t<T>>;

  static std::string serve(Session& session, [[maybe_unused]] Reader& reader) {
    const std::tuple<Session&, Owned<Parameters>...> arguments{session,
                                                               reader.read<Owned<Parameters>>()...};
    if constexpr (std::is_void_v<Returned>) {
      std::apply(function, arguments);
      return {};
    } else {
      return encode(std::apply(function, arguments));
    }
  }

 public:
  using Result = Returned;

  // The mangled name, which spells out the function and its parameters. Initialising it, before
  // `main`, registers the handler.
  static inline const std::string name =
      call_handlers().emplace(typeid(RemoteCall).name(), &serve).first->first;

  static std::string request(Parameters... arguments) {
    return encode(name, Owned<Parameters>(arguments)...);
  }
};

inline std::string serve_call(Session& session, Reader& reader) {
  const auto handler = call_handlers().find(reader.read<std::string>());
  if (handler == call_handlers().end()) {
    throw Error(ErrorCode::unsupported, "the front end is another build of Sonde",
                "Install the same on both hosts.");
  }
  return handler->second(session, reader);
}

}  // namespace sonde::join
