#include "base/secrets.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"

namespace wattlap {
namespace {

using Words = std::vector<std::string>;

TEST(Secrets, AreMaskedInText) {
  for (const auto& [text, masked] : std::vector<std::pair<std::string, std::string>>{
           {"bench --api-key hunter2 --n 3", "bench --api-key *** --n 3"},
           {"bench --token=hunter2; ls", "bench --token=***; ls"},
           {"HF_TOKEN='a b' PGPASSWORD=x bench", "HF_TOKEN='***' PGPASSWORD=*** bench"},
           {R"(curl -H "Authorization: Basic abc" url)", R"(curl -H "Authorization: ***" url)"},
           {"x-api-key: hunter2", "x-api-key: ***"},
           {R"({"accessToken": "a\"b", "n": 1})", R"({"accessToken": "***", "n": 1})"},
           {R"(-d "{\"api_key\":\"hunter2\"}")", R"(-d "{\"api_key\":\"***\"}")"},
           {"Namespace(api_key='hunter2', n=1)", "Namespace(api_key='***', n=1)"},
           {"redis://me:p@ss@host:1/x", "redis://me:***@host:1/x"},
           {"https://host/v1?key=hunter&n=1", "https://host/v1?key=***&n=1"},
           {"curl -u me:hunter2 url", "curl -u me:*** url"},
           {"sshpass -p hunter2 ssh host", "sshpass -p *** ssh host"},
           {"bench --api-key \\\n  hunter2 x", "bench --api-key \\\n  *** x"},
           {"curl -u admin:123456 -uroot:hunter2", "curl -u admin:*** -uroot:***"},
           {"--header api-key:12345678901234", "--header api-key:***"},
           {R"({"api_keys":["a","b"],"password":123456})", R"({"api_keys":["***"],"password":***})"},
           {"wandb login --relogin 0123456789abcdef0123 && bench", "wandb login --relogin *** && bench"},
           {"mysql -phunter2 db; mkdir -p out", "mysql -p*** db; mkdir -p out"},
           {"OPENAI_KEY_PROD=abcDEF123456 DBPASS=S3cretPw7", "OPENAI_KEY_PROD=*** DBPASS=***"},
           {"aws configure set aws_secret_access_key wJalrX/K7MDENG/bPxRfi",
            "aws configure set aws_secret_access_key ***"},
           {R"(os.environ["HF_TOKEN"]="hunter2")", R"(os.environ["HF_TOKEN"]="***")"},
           {"using hf_aaaaBBBBccccDDDDeeee now", "using *** now"}}) {
    EXPECT_EQ(without_secrets(text), masked);
    EXPECT_EQ(without_secrets(masked), masked);
  }
}

TEST(Secrets, WhatOnlyLooksLikeOneStaysReadable) {
  for (const std::string text :
       {"--max-tokens 512 --tokenizer x", "--eos-token </s> --sort-key name",
        "--token-file /run/t --no-auth model", "--api-key $OPENAI_API_KEY", "--use-auth-token --n 1",
        "docker run -u 1000:1000 -p 80:80", "http://host:8000/v1", "ssh://git@host/repo",
        "'x' is not of the form KEY=VALUE", "ms per token: 12", "hf_llama3_70b_instruct_fp8",
        "max_total_token=4096 --max-batch-token 8192 --sig 0.05",
        "--dataset-key train --key-cache-type fp8_e4m3fn",
        "-u http://localhost:8000/v1 -u tests/x.py::test_a", "ssh login srun -p h100",
        "--disable-auth model.bin", "TOKENIZERS_PARALLELISM=false PWD=/home/a1b2c3"}) {
    EXPECT_EQ(without_secrets(text), text);
    const std::vector<std::string_view> parts = split(text, ' ');
    const Words words(parts.begin(), parts.end());
    EXPECT_EQ(without_secrets(words), words);
  }
}

TEST(Secrets, AWordIsMaskedToItsEndButAScriptIsNot) {
  EXPECT_EQ(without_secrets(Words{"env", "DB_PASSWORD=a b;c", "sh", "-c", "HF_TOKEN=a bench"}),
            (Words{"env", "DB_PASSWORD=***", "sh", "-c", "HF_TOKEN=*** bench"}));
  EXPECT_EQ(without_secrets(Words{"--api-key", "-a1b2c3d4", "k2a1b2c3d4e5f6g7h8", "prompts.txt"}),
            (Words{"--api-key", "***", "***", "prompts.txt"}));
}

TEST(Secrets, AModelsNameAfterAKeyStays) {
  EXPECT_EQ(without_secrets(Words{"--hf-token", "abc", "Qwen2-72B-Instruct-AWQ", "sshpass", "-phunter2"}),
            (Words{"--hf-token", "***", "Qwen2-72B-Instruct-AWQ", "sshpass", "-p***"}));
}

TEST(Secrets, TheDigestTellsThemApart) {
  EXPECT_EQ(digest_if_secret({"bench", "--n", "1"}), std::nullopt);
  EXPECT_NE(digest_if_secret({"--api-key", "a"}).value(), digest_if_secret({"--api-key", "b"}).value());
}

}  // namespace
}  // namespace wattlap
