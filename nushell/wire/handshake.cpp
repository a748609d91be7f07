#include "wire/handshake.hpp"

#include <charconv>

#include "tenure/detail/text.hpp"
#include "tenure/print.hpp"

namespace tenure::nushell {
namespace {

// Of the versions 0.x. Before the oldest that is supported, operators had other names.
constexpr int oldest_supported_minor = 103;
// No shell before this one sends a greeting. A lower number would be a version of the protocol itself, which Nushell
// plans to count separately, from 0.1.
constexpr int first_greeting_minor = 90;

bool is_too_old(std::string_view version) {
  int minor = 0;
  if (version.starts_with("0.")) std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  return minor >= first_greeting_minor && minor < oldest_supported_minor;
}

std::string hello(std::string_view version) {
  Packer message;
  message.variant("Hello").map(3).string("protocol").string("nu-plugin");
  return message.string("version").string(version).string("features").array(0).take();
}

}  // namespace

void shake_hands(Inbox& inbox, Outbox& outbox) {
  outbox.send("\x07msgpack");
  const std::optional<std::string> greeting = inbox.receive();
  if (!greeting) throw ProtocolError("it ended before its greeting");
  const std::string_view version = Packed(*greeting)["Hello"]["version"].string();
  // The shell accepts only its own minor version, although the protocol rarely changes. If a newer one does send
  // something new, that message fails, by its name.
  if (!is_too_old(version)) return outbox.send(hello(version));

  // With this the shell reports a mismatch of versions, rather than a plugin that died.
  const std::string oldest = "0." + std::to_string(oldest_supported_minor);
  outbox.send(hello(oldest + ".0"));
  throw std::runtime_error("this plugin needs Nushell " + oldest + " or later, not " + printable(version));
}

}  // namespace tenure::nushell
