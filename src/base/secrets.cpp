#include "base/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "base/environment.hpp"
#include "base/numbers.hpp"
#include "base/secret_names.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kQuotes = "\"'`";

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

/// `$HF_TOKEN` only says where the secret is, and a switch's value is none.
bool is_harmless(std::string_view value) {
  const bool names_variable =
      value.starts_with('$') && value.find_first_not_of("${}_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == kNowhere;
  const std::string lower = to_lower(value);
  return value.empty() || names_variable || lower == "true" || lower == "false" || lower == "none";
}

/// A flag or a query parameter `announces` its value, where a bare "key=" may stand in any sentence.
bool is_secret_value(Secrecy secrecy, std::string_view value, bool announces = false) {
  if (secrecy == Secrecy::none || is_harmless(value)) return false;
  if (secrecy == Secrecy::faint) return is_opaque(value, 8) && value.find_first_of("/-_. ") == kNowhere;
  // Such a number is a setting, and rounds are told apart by it.
  if (secrecy != Secrecy::certain && value.size() < 8 && parse_number(value)) return false;
  return announces || secrecy != Secrecy::possible || is_opaque(value, 8);
}

/// Random text with nothing that a model's name or a path would have.
bool is_bare_key(std::string_view word) {
  return is_opaque(word, 16) && word.find_first_of("/.= -") == kNowhere;
}

bool is_flag(std::string_view word) {
  // A key may begin with a dash.
  return word.starts_with("--") || (word.starts_with('-') && !is_opaque(word, 8));
}

/// "user:password" becomes "user:***". Docker's "1000:1000" stays, as do a URL and pytest's "file::test".
std::string without_password(std::string_view login) {
  const auto colon = login.find(':');
  if (colon == kNowhere || parse_integer<int>(login.substr(0, colon)) ||
      is_harmless(login.substr(colon + 1)) || login.substr(colon).starts_with("://") ||
      login.substr(colon).starts_with("::"))
    return std::string(login);
  return std::string(login.substr(0, colon + 1)).append(kMasked);
}

/// The values of our own secret-looking variables, which a shell may have put anywhere. The longest come
/// first.
const std::vector<std::string>& secrets_in_environment() {
  static const std::vector<std::string> secrets = [] {
    std::vector<std::string> found;
    for (const auto& [name, value] : own_environment()) {
      if (!value.starts_with('/') && is_opaque(value, 8) && is_secret_value(secrecy_of(name), value))
        found.push_back(value);
    }
    std::sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
    return found;
  }();
  return secrets;
}

/// What the words so far say of the flags to come.
struct Context {
  bool p_is_password = false;
  bool logs_in = false;  ///< `wandb login` takes a key with no flag.
  std::string_view last;

  void note(std::string_view word) {
    word.remove_prefix(word.rfind('/') + 1);
    logs_in = word == "login" || (logs_in && word.starts_with('-'));
    p_is_password =
        p_is_password || word == "sshpass" || word.starts_with("mysql") || (word == "login" && last != "ssh");
    last = word;
  }
  bool takes_secret(std::string_view name, std::string_view value) const {
    if (logs_in && is_bare_key(value)) return true;
    // As in `aws configure set aws_secret_access_key KEY`.
    if (!name.starts_with('-'))
      return is_opaque(value, 16) && name.find('_') != kNowhere && secrecy_of(name) == Secrecy::certain;
    return is_secret_value(p_is_password && name == "-p" ? Secrecy::certain : secrecy_of(name), value, true);
  }
  static bool takes_login(std::string_view flag) {
    return flag == "-u" || flag == "--user" || flag == "--proxy-user";
  }
};

/// One pass over a text, name by name.
class TextMasker {
 public:
  explicit TextMasker(std::string_view text) : text_(text) {}

  std::string run() {
    while (at_ < text_.size()) {
      const std::size_t start = at_;
      while (at_ < text_.size() && is_name_character(text_[at_])) ++at_;
      if (at_ > start) {
        take_name(start);
      } else if (const char c = text_[at_++]; c == ';' || c == '&' || c == '|') {
        context_ = {};
      }
    }
    return masked_.append(text_.substr(copied_));
  }

 private:
  struct Span {
    std::size_t start = 0;
    std::size_t end = 0;
  };

  std::string_view in(Span span) const { return text_.substr(span.start, span.end - span.start); }
  std::size_t next_of(std::string_view characters, std::size_t from) const {
    return std::min(text_.find_first_of(characters, from), text_.size());
  }
  std::size_t past(std::string_view characters, std::size_t from) const {
    return std::min(text_.find_first_not_of(characters, from), text_.size());
  }

  /// Past blanks, and lines that end in a backslash.
  std::size_t next_word() const {
    std::size_t at = past(" \t", at_);
    while (text_.substr(at).starts_with("\\\n")) at = past(" \t", at + 2);
    return at;
  }

  void replace(Span span, std::string_view by = kMasked) {
    masked_.append(in({copied_, span.start})).append(by);
    at_ = copied_ = span.end;
  }

  /// Inside its quotes, if it has any, and else up to one of `ends`.
  Span value_at(std::size_t start, std::string_view ends) const {
    const std::size_t quote = past("\\", start);
    if (quote == text_.size() || kQuotes.find(text_[quote]) == kNowhere) return {start, next_of(ends, start)};
    const std::string_view opening = in({start, quote + 1});
    std::size_t end = quote;
    do {
      end = std::min(text_.find(opening, end + 1), text_.size());
    } while (end < text_.size() && opening == "\"" && text_[end - 1] == '\\');
    return {quote + 1, end};
  }

  void take_name(std::size_t start) {
    const std::string_view name = in({start, at_});
    context_.note(name);
    if (has_shape_of_key(name)) return replace({start, at_});
    if (text_.substr(at_).starts_with("://")) return take_url(at_ + 3);
    if (context_.p_is_password && name.size() > 2 && name.starts_with("-p"))
      return replace({start + 2, next_of(" \t\n;\"'", at_)});
    if (name.starts_with("-u") && text_.substr(at_).starts_with(':'))
      return replace({at_ + 1, next_of(" \t\n;\"'", at_)});
    if (next_word() > at_ && take_next_word(name)) return;
    const bool quoted = start > 0 && kQuotes.find(text_[start - 1]) != kNowhere;
    const std::size_t sign = past(" \t", quoted ? past("\\\"']", at_) : at_);
    if (sign == text_.size() || (text_[sign] != '=' && text_[sign] != ':')) return;
    const bool in_query = start > 0 && (text_[start - 1] == '?' || text_[start - 1] == '&');
    text_[sign] == '=' ? take_assignment(name, sign, in_query) : take_header(name, sign);
  }

  void take_url(std::size_t start) {
    const std::string_view authority = in({start, next_of("/ \t\n\"'", start)});
    const auto at_sign = authority.rfind('@');
    if (at_sign == kNowhere) return;
    const std::string_view login = authority.substr(0, at_sign);
    const auto colon = login.find(':');
    const std::string_view user = login.substr(0, colon);
    // Git and package indexes take a token in the user's place.
    if (is_opaque(user, 16) || has_shape_of_key(user)) return replace({start, start + at_sign});
    if (colon != kNowhere && !is_harmless(login.substr(colon + 1)))
      replace({start + colon + 1, start + at_sign});
  }

  /// False if the name may yet be that of an assignment, as in "key = value".
  bool take_next_word(std::string_view name) {
    const bool is_bearer = to_lower(name) == "bearer";
    if (!name.starts_with('-') && !is_bearer && !context_.logs_in && name.find('_') == kNowhere) return false;
    const Span span = value_at(next_word(), " \t\n;\"'");
    const std::string_view value = in(span);
    if (is_flag(value) || is_harmless(value)) return true;
    if (Context::takes_login(name) && without_password(value) != value) {
      replace(span, without_password(value));
    } else if (context_.takes_secret(name, value) || (is_bearer && value.size() >= 8)) {
      replace(span);
    }
    return at_ == span.end || name.starts_with('-');
  }

  void take_assignment(std::string_view name, std::size_t sign, bool in_query) {
    const std::size_t start = sign > at_ ? past(" \t", sign + 1) : sign + 1;
    const Span span = value_at(start, in_query ? " \t\n\"'&#" : " \t\n;\"'");
    const std::string_view value = in(span);
    if (Context::takes_login(name) && without_password(value) != value)
      return replace(span, without_password(value));
    const Secrecy secrecy = secrecy_of(name);
    if (is_secret_value(secrecy, value, in_query || name.starts_with('-'))) replace(span);
  }

  /// Also a member of JSON or YAML.
  void take_header(std::string_view name, std::size_t sign) {
    const Secrecy secrecy = secrecy_of(name);
    if (secrecy == Secrecy::none) return;
    // These have a scheme before the secret, or several secrets.
    const std::string lower = to_lower(name);
    const bool has_words = lower.ends_with("authorization") || lower.ends_with("cookie");
    const std::size_t start = past(" \t", sign + 1);
    const Span span = value_at(start, has_words ? "\n\"'\\" : " \t\n\"'\\,}");
    if (secrecy == Secrecy::certain && text_.substr(start).starts_with("[\""))
      return replace({start + 2, std::max(start + 2, next_of("]", start) - 1)});
    const bool is_data =
        span.start == start && ((secrecy != Secrecy::certain && parse_number(in(span))) ||
                                in(span) == "null" || in(span).starts_with('{') || in(span).starts_with('['));
    if (!is_data && is_secret_value(secrecy, in(span))) replace(span);
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t copied_ = 0;
  std::string masked_;
  Context context_;
};

/// As in `sh -c` and `bash -lc`.
bool takes_script(std::string_view flag) {
  return flag.size() <= 4 && flag.starts_with('-') && flag.ends_with('c');
}

/// In "NAME=value" as one word, the value goes on to the word's end, whatever it holds.
std::string word_without_secrets(std::string_view word) {
  const auto name_end =
      static_cast<std::size_t>(std::find_if_not(word.begin(), word.end(), is_name_character) - word.begin());
  const std::string_view name = word.substr(0, name_end);
  if (word.substr(name_end).starts_with('=') && is_secret_value(secrecy_of(name), word.substr(name_end + 1)))
    return std::string(name).append("=").append(kMasked);
  return without_secrets(word);
}

}  // namespace

std::string without_secrets(std::string_view text) {
  std::string known(text);
  for (const std::string& secret : secrets_in_environment()) {
    for (auto at = known.find(secret); at != kNowhere; at = known.find(secret, at))
      known.replace(at, secret.size(), kMasked);
  }
  return TextMasker(known).run();
}

std::vector<std::string> without_secrets(const std::vector<std::string>& words) {
  std::vector<std::string> masked;
  Context context;
  std::string_view before;
  for (const std::string& word : words) {
    const bool is_value = !is_flag(word) && !is_harmless(word);
    // A flag may take several keys.
    const bool further_key = !masked.empty() && masked.back() == kMasked && is_bare_key(word);
    const bool is_flag_alone = std::all_of(before.begin(), before.end(), is_name_character);
    if (is_value && ((is_flag_alone && context.takes_secret(before, word)) || further_key)) {
      masked.emplace_back(kMasked);
    } else if (context.p_is_password && word.size() > 2 && word.starts_with("-p")) {
      masked.push_back("-p" + std::string(kMasked));
    } else if (is_value && Context::takes_login(before)) {
      masked.push_back(without_secrets(without_password(word)));
    } else {
      masked.push_back(takes_script(before) ? without_secrets(word) : word_without_secrets(word));
    }
    context.note(before = word);
  }
  return masked;
}

std::string value_without_secrets(std::string_view name, std::string_view value) {
  return is_secret_value(secrecy_of(name), value) ? std::string(kMasked) : without_secrets(value);
}

std::optional<std::string> digest_if_secret(const std::vector<std::string>& words) {
  if (without_secrets(words) == words) return std::nullopt;
  boost::crc_16_type crc;
  for (const std::string& word : words) crc.process_bytes(word.c_str(), word.size() + 1);
  return fmt::format("{:04x}", crc.checksum());
}

}  // namespace wattlap
