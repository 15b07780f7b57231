# The archives, so that the client can be static.
find_library(CRYPTO_ARCHIVE NAMES libcrypto.a crypto REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
# Debian's RocksDBConfig.cmake demands the headers of every compression library, so look for the files.
find_library(ROCKSDB_LIBRARY rocksdb REQUIRED)
find_path(ROCKSDB_INCLUDE_DIR rocksdb/db.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(donelog_rocksdb INTERFACE)
target_include_directories(donelog_rocksdb SYSTEM INTERFACE $<BUILD_INTERFACE:${ROCKSDB_INCLUDE_DIR}>
                                                            $<BUILD_INTERFACE:${XXHASH_INCLUDE_DIR}>)
target_link_libraries(donelog_rocksdb INTERFACE ${ROCKSDB_LIBRARY})

donelog_library(base base PUBLIC Boost::headers Threads::Threads PRIVATE ${UTF8PROC_LIBRARY})
# Read now: a project that embeds this one cannot see the target fmt::fmt.
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(donelog_base SYSTEM PUBLIC $<BUILD_INTERFACE:${fmt_headers}>)
donelog_library(json json PUBLIC donelog::base PRIVATE Boost::json $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
donelog_library(log log PUBLIC donelog::json PRIVATE Boost::url)
# Only a program with the property DONELOG_STATIC takes OpenSSL from its archive.
donelog_library(proof proof PUBLIC donelog::log
                PRIVATE $<IF:$<BOOL:$<TARGET_PROPERTY:DONELOG_STATIC>>,${CRYPTO_ARCHIVE},OpenSSL::Crypto>)
donelog_library(store store PUBLIC donelog::log donelog::proof PRIVATE donelog_rocksdb ${ZSTD_LIBRARY})
donelog_library(subscription subscription PUBLIC donelog::log)
donelog_library(http http PUBLIC donelog::json PRIVATE Boost::url)
donelog_library(process process PUBLIC donelog::base)
donelog_library(client client PUBLIC donelog::http donelog::process donelog::subscription)
