#include <future>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "engine/proof/base64.h"
#include "engine/proof/export_check.h"
#include "engine/proof/proofs.h"
#include "engine/proof/store_key.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// The first test vector of RFC 8032, section 7.1.
TEST(SigningKey, SignsAsRfc8032Does) {
  const std::string seed = *from_hex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60");
  const std::string shown = *from_hex("d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a");
  const std::string label = "a+" + to_hex(bytes_of(sha256({"a\n\1", shown})).substr(0, 4)) + '+';
  const auto key = SigningKey::parse("PRIVATE+KEY+" + label + to_base64('\1' + seed));
  ASSERT_TRUE(key);
  EXPECT_EQ(key->verifier().text(), label + to_base64('\1' + shown));
  EXPECT_THAT(to_hex(key->sign("").bytes), ::testing::StartsWith("e5564300c360ac729086e2cc806e828a"));
}

TEST(VerifierKey, RefusesEachMistypingAndNeverQuotesAPrivateKey) {
  const SigningKey key = SigningKey::generate("donelog/a");
  const std::string text = key.verifier().text();
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string typo = text;
    typo[at] ^= 1;
    EXPECT_EQ(code_of([&] { VerifierKey::parse(typo); }), Code::kInvalid) << typo;
    EXPECT_EQ(code_of([&] { VerifierKey::parse(text.substr(0, at)); }), Code::kInvalid) << at;
  }
  const auto error = error_of([&] { VerifierKey::parse(key.text()); });
  ASSERT_TRUE(error);
  EXPECT_THAT(error->what(), Not(HasSubstr(key.text().substr(key.text().size() - 20))));
}

TEST(Checkpoint, OpensAsItIsSavedAndPassesOverOtherSigners) {
  const SigningKey key = SigningKey::generate("donelog/a");
  const std::string clean = sign_checkpoint({key.name(), 7, leaf_hash("x")}, key);
  const auto with_line_ends = [&](const std::string& end) {
    std::string text;
    for (const char c : clean) text += c == '\n' ? end : std::string(1, c);
    return text;
  };
  Note cosigned = parse_note(clean);
  cosigned.signatures.insert(cosigned.signatures.begin(), SigningKey::generate("donelog/a").sign("other"));
  cosigned.signatures.push_back({"witness.example", "abcd", std::string(5000, 'q')});
  const std::string extended = cosigned.text + "an extension\n";
  for (const std::string& saved :
       {clean, "\xEF\xBB\xBF" + with_line_ends("\r\n"), "\n" + clean + "\n\n", std::string(trim(clean)),
        with_line_ends(" \n    "), format_note(cosigned), format_note({extended, {key.sign(extended)}})}) {
    SCOPED_TRACE(saved);
    const Checkpoint opened = open_checkpoint(saved, key.verifier());
    EXPECT_EQ(opened.size, 7);
    EXPECT_EQ(opened.root, leaf_hash("x"));
  }
}

TEST(Checkpoint, IsDamagedByAnyChangeAndByABadForm) {
  const SigningKey key = SigningKey::generate("donelog/a");
  const std::string clean = sign_checkpoint({key.name(), 7, leaf_hash("x")}, key);
  const std::string root = to_base64(bytes_of(leaf_hash("x")));
  std::vector<std::string> bad = {sign_checkpoint({key.name(), 7}, SigningKey::generate(key.name()))};
  for (const std::string& text :
       {"a\n07\n" + root + "\n", "a\n-7\n" + root + "\n", "a\n7\n" + root + "\n\nb\n",
        std::string("a\n7\nAAAA\n"), std::string("a\n7\n")}) {
    bad.push_back(format_note({text, {key.sign(text)}}));
  }
  for (std::size_t at = 0; at + 1 < clean.size(); ++at) {
    bad.push_back(clean.substr(0, at));
    bad.emplace_back(clean)[at] ^= 1;
  }
  for (const std::string& saved : bad)
    EXPECT_EQ(code_of([&] { open_checkpoint(saved, key.verifier()); }), Code::kDamaged) << saved;
}

TEST(StoreKey, IsMadeOnceHoweverManyRace) {
  const Scratch folder;
  EXPECT_FALSE(find_store_key(folder.path(), "a"));
  std::vector<std::future<std::string>> racers(8);
  for (auto& racer : racers)
    racer = std::async(std::launch::async, [&] { return ensure_store_key(folder.path(), "a").text(); });
  std::set<std::string> keys;
  for (auto& racer : racers) keys.insert(racer.get() + '\n');
  EXPECT_THAT(keys, ::testing::ElementsAre(contents_of(folder / kSigningKeyFile)));
}

TEST(StoreKey, IsNeverReplacedWhenDamagedOrSwapped) {
  const Scratch folder;
  const std::string whole = ensure_store_key(folder.path(), "a").text();
  std::vector<std::string> bad = {"", SigningKey::generate("donelog/a").text(),
                                  SigningKey::generate("donelog/b").text()};
  for (std::size_t at = 0; at < whole.size(); ++at) bad.emplace_back(whole)[at] ^= 1;
  for (const std::string& saved : bad) {
    write_file(folder / kSigningKeyFile, saved);
    EXPECT_EQ(code_of([&] { ensure_store_key(folder.path(), "a"); }), Code::kDamaged) << saved;
    EXPECT_EQ(contents_of(folder / kSigningKeyFile), saved);
  }
}

// A stand-in that is as large as any proof asks.
struct CountingTree final : Tree {
  Hash hash_of(Subtree /*subtree*/) override {
    ++reads;
    return {};
  }
  unsigned reads = 0;
};

TEST(Proofs, ReadALogarithmicNumberOfSubtrees) {
  constexpr unsigned kLevels = 50;
  constexpr std::uint64_t kSize = (std::uint64_t{1} << kLevels) - 1;
  for (const std::uint64_t place : {std::uint64_t{1}, kSize / 3, kSize - 1}) {
    for (const auto prove : {inclusion_proof, consistency_proof}) {
      CountingTree tree;
      EXPECT_LE(prove(tree, place, kSize).size(), kLevels + 1);
      EXPECT_LE(tree.reads, 2 * kLevels);
    }
  }
}

// An export of five records, of which the second is then redacted by a sixth.
struct Export {
  Export() {
    for (int i = 0; i < 5; ++i) log.append(event(std::to_string(i), "s", "t", R"({"text":"비밀"})"));
    const std::string stub = stub_of(Record(log.lines()[1]), {});
    log.append(redaction_event(log.log().id(), {"why", {voucher_for(Record(stub))}}, log.clock.now()));
    std::vector<std::string> lines = log.lines();
    lines[1] = stub;
    text = join(lines, "\n") + '\n';
  }

  Coverage check(std::string_view bytes, std::uint64_t size, std::size_t piece = 4096) {
    ExportCheck checker({.size = size, .root = root_at(log.store->tree(), size)});
    for (std::size_t at = 0; at < bytes.size(); at += piece) checker.add(bytes.substr(at, piece));
    return checker.finish();
  }

  TestStore log;
  std::string text;
};

TEST(ExportCheck, SaysWhatEachCheckpointCoversHoweverTheBytesArrive) {
  Export sound;
  for (std::uint64_t size = 0; size <= 6; ++size) {
    const Coverage coverage = sound.check(sound.text, size, 1 + size * 50);
    EXPECT_EQ(coverage.uncovered, 6 - size);
    EXPECT_EQ(coverage.redacted_since, size >= 2 && size < 6 ? 1 : 0) << size;
  }
}

TEST(ExportCheck, FailsForEveryChangedByteAndEveryCut) {
  Export sound;
  for (std::size_t at = 0; at < sound.text.size(); ++at) {
    for (const char bit : {'\x01', '\x20', '\x80'}) {
      std::string changed = sound.text;
      changed[at] = static_cast<char>(changed[at] ^ bit);
      EXPECT_EQ(code_of([&] { sound.check(changed, 6); }), Code::kDamaged) << changed;
    }
    if (at + 1 == sound.text.size()) break;
    EXPECT_EQ(code_of([&] { sound.check(sound.text.substr(0, at), 6); }), Code::kDamaged) << at;
  }
}

TEST(ExportCheck, RefusesALineThatNeverEnds) {
  ExportCheck check({.size = 1});
  const std::string piece(kMaxEventBytes, 'x');
  EXPECT_EQ(code_of([&] {
              for (int i = 0; i < 3; ++i) check.add(piece);
            }),
            Code::kDamaged);
}

}  // namespace
}  // namespace donelog::testing
