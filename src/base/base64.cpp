#include "base/base64.h"

#include <openssl/evp.h>

namespace sonde {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string padded(text.substr(0, text.find_last_not_of('=') + 1));
  const std::size_t digits = padded.size();
  if (digits % 4 == 1 || padded.find('=') != std::string::npos) return std::nullopt;
  padded.resize((digits + 3) / 4 * 4, '=');
  std::string bytes(padded.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(padded.data()),
                                   static_cast<int>(padded.size()));
  if (size != std::ssize(bytes)) return std::nullopt;
  bytes.resize(digits * 3 / 4);  // OpenSSL decodes the padding as zero bytes
  return bytes;
}

}  // namespace sonde
