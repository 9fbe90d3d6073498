// What makes a name, or a word by itself, look like a secret.
#pragma once

#include <string_view>

namespace wattlap {

enum class Secrecy {
  none,
  faint,     ///< It has such a word somewhere, as "DB_PASS_PROD" and "--key-cache-type" do.
  possible,  ///< A bare "key" or "token", which may mean anything.
  likely,    ///< It ends in one, as "GITEA_TOKEN" does, but so does "--max-total-token".
  certain
};

/// Of a flag, a variable or a header: "--api-key", "HF_TOKEN", "X-Api-Key", "accessToken".
Secrecy secrecy_of(std::string_view name);

/// Whether it starts as some service's keys do, such as "sk-" or "hf_", and goes on like one.
bool has_shape_of_key(std::string_view word);

/// At least this long, and more like random text than like a word or a number.
bool is_opaque(std::string_view word, std::size_t shortest);

}  // namespace wattlap
