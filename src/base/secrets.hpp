// Keeps keys and passwords out of what is written or served. docs/secrets.md gives the rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wattlap {

constexpr std::string_view kMasked = "***";

/// Replaces each secret in a message, a line of output or a shell script. Masking twice changes nothing more.
std::string without_secrets(std::string_view text);

/// The same for a command's words, where a flag's value is the next word.
std::vector<std::string> without_secrets(const std::vector<std::string>& words);

/// The same for a value that is stored under a name, as a tag's is.
std::string value_without_secrets(std::string_view name, std::string_view value);

/// Tells apart commands that are the same once masked. Nothing if there is no secret to mask.
///
/// It has only 16 bits, so that it cannot confirm a guess at a password.
std::optional<std::string> digest_if_secret(const std::vector<std::string>& words);

}  // namespace wattlap
