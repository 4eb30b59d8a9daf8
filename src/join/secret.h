// The secret that a front end and its members share. It is only ever in a private file.
#pragma once

#include <string>

namespace sonde::join {

// $SONDE_SECRET_FILE, or sonde/secret in the user's folder of settings.
std::string secret_path();
std::string read_secret();
// For the front end: makes the file first if there is none.
std::string read_or_make_secret();

}  // namespace sonde::join
