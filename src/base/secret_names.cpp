#include "base/secret_names.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace wattlap {
namespace {

// Each list has a space before and after every word.
constexpr std::string_view kSecretEndings =
    " password passwd passphrase secret secrets apikey apikeys accesskey secretkey privatekey authtoken "
    "apitoken "
    "accesstoken hftoken credential credentials authorization cookie ";
/// These are secret only as a name's last word, or after one of `kSecretQualifiers`.
constexpr std::string_view kSecretLastWords =
    " token key keys auth pass pwd pw pat bearer sig signature jwt creds ";
constexpr std::string_view kSecretQualifiers =
    " api access auth hf hub github gitlab private session license ";
/// "--eos-token" and "--sort-key" are about text and data.
constexpr std::string_view kPlainQualifiers =
    " eos bos pad unk sep cls mask stop start end special image video audio first last next per max min num "
    "new input "
    "output prompt text label target sort group primary partition cache metric data column json public no "
    "forward "
    "backward single multi second eot dataset ";
/// "--token-file" and "PASSWORD_LENGTH" only describe a secret.
constexpr std::string_view kDescriptions =
    " file path dir name env var len length count size type method url stdin ";
constexpr std::string_view kKeyPrefixes =
    " sk- sk_ hf_ ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- xoxb- xoxp- xai- gsk_ nvapi- pypi- wandb_v1_ "
    "AKIA ASIA "
    "AIza eyJ ";

bool is_listed(std::string_view list, const std::string& word) {
  return list.find(' ' + word + ' ') != std::string_view::npos;
}

template <typename Test>
bool any_listed(std::string_view list, Test test) {
  for (std::size_t start = 1, end = 0; (end = list.find(' ', start)) != std::string_view::npos;
       start = end + 1) {
    if (test(list.substr(start, end - start))) return true;
  }
  return false;
}

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

/// "X-Api-Key2" and "xApiKey" are both x, api and key.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  char before = 0;
  for (const char c : name) {
    if (is_lower(c) || is_upper(c)) {
      if (!is_lower(before) ? !is_upper(before) : is_upper(c)) words.emplace_back();
      words.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    before = c;
  }
  return words;
}

}  // namespace

Secrecy secrecy_of(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty() || words.front() == "no" || words.front() == "disable" ||
      is_listed(kDescriptions, words.back()))
    return Secrecy::none;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (any_listed(kSecretEndings, [&](std::string_view ending) { return word.ends_with(ending); }))
      return Secrecy::certain;
    if (at > 0 && is_listed(kSecretLastWords, word) && is_listed(kSecretQualifiers, words[at - 1]))
      return Secrecy::certain;
  }
  if (name == "PWD") return Secrecy::none;
  if (!is_listed(kSecretLastWords, words.back())) {
    const auto hints = [](const std::string& word) {
      return word == "key" || word.ends_with("pass") || word.ends_with("token");
    };
    return std::any_of(words.begin(), words.end(), hints) ? Secrecy::faint : Secrecy::none;
  }
  if (words.size() == 1) return name == "TOKEN" ? Secrecy::likely : Secrecy::possible;
  return is_listed(kPlainQualifiers, words[words.size() - 2]) ? Secrecy::none : Secrecy::likely;
}

bool has_shape_of_key(std::string_view word) {
  constexpr std::size_t kShortestRun = 16;
  return word.size() > kShortestRun && any_listed(kKeyPrefixes, [&](std::string_view prefix) {
           if (!word.starts_with(prefix)) return false;
           // "hf_llama3_70b_instruct" is words, where a key has a long run of random letters.
           std::size_t start = prefix.size();
           for (std::size_t end = start; end < word.size(); start = end + 1) {
             end = std::min(word.find_first_of("-_.", start), word.size());
             if (is_opaque(word.substr(start, end - start), kShortestRun)) return true;
           }
           return false;
         });
}

bool is_opaque(std::string_view word, std::size_t shortest) {
  const bool has_digit = word.find_first_of("0123456789") != std::string_view::npos;
  const auto lower = std::count_if(word.begin(), word.end(), is_lower);
  const auto upper = std::count_if(word.begin(), word.end(), is_upper);
  return word.size() >= shortest && ((has_digit && lower + upper > 0) || (lower > 1 && upper > 2));
}

}  // namespace wattlap
