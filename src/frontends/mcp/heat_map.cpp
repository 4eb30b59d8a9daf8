#include "frontends/mcp/heat_map.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace sonde::mcp {
namespace {

using Colour = std::array<unsigned char, 3>;

// The colours of the editor's plot panel.
Colour colour_of(const Json& mean, double least, double greatest) {
  constexpr std::array<Colour, 4> ramp = {
      {{40, 20, 90}, {40, 100, 150}, {40, 170, 130}, {250, 230, 60}}};
  if (!mean.is_number()) return mean == "nan" ? Colour{255, 40, 40} : Colour{255, 120, 255};
  const double range = greatest / 2 - least / 2;  // in halves, so that it doesn't overflow
  const double share = range > 0 ? (mean.get<double>() / 2 - least / 2) / range : 0;
  const double place = std::clamp(share, 0.0, 1.0) * (ramp.size() - 1);
  const auto step = std::min(static_cast<std::size_t>(place), ramp.size() - 2);
  Colour mixed{};
  for (std::size_t i = 0; i < mixed.size(); ++i) {
    mixed[i] = static_cast<unsigned char>(
        std::lerp(ramp[step][i], ramp[step + 1][i], place - static_cast<double>(step)));
  }
  return mixed;
}

std::string big_endian(std::size_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
          static_cast<char>(number >> 8U), static_cast<char>(number)};
}

std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size()) + body +
         big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

// Each row is a zero byte, for no filter, and then RGB pixels.
std::string png_file(std::size_t width, std::size_t height, const std::string& rows) {
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(rows.data()), rows.size()) != Z_OK) {
    throw Error(ErrorCode::system, "cannot compress the image");
  }
  packed.resize(size);
  const std::string eight_bit_rgb = {8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1a\n" +
         png_chunk("IHDR", big_endian(width) + big_endian(height) + eight_bit_rgb) +
         png_chunk("IDAT", packed) + png_chunk("IEND", "");
}

}  // namespace

std::string heat_map_png(const Json& picture) {
  constexpr std::size_t longest_side = 512;
  const Json& map = picture.at("map");
  const auto rows = map.at("rows").get<std::size_t>();
  const auto columns = map.at("columns").get<std::size_t>();
  if (rows == 0 || columns == 0) return {};
  const std::size_t scale = std::max<std::size_t>(longest_side / std::max(rows, columns), 1);
  std::string pixels;
  for (std::size_t row = 0; row < rows; ++row) {
    std::string line(1, '\0');
    for (std::size_t column = 0; column < columns; ++column) {
      const Colour colour = colour_of(map.at("means").at(row * columns + column),
                                      picture.at("least"), picture.at("greatest"));
      for (std::size_t i = 0; i < scale; ++i) line.append(colour.begin(), colour.end());
    }
    for (std::size_t i = 0; i < scale; ++i) pixels += line;
  }
  return png_file(columns * scale, rows * scale, pixels);
}

}  // namespace sonde::mcp
