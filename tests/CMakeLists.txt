find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in the product, so optimising them would only slow the build.
add_compile_options(-O0)

donelog_library(test_support support PUBLIC donelog::log donelog::process GTest::gmock)
target_compile_definitions(donelog_test_support PRIVATE DONELOG_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                        DONELOG_BINARY_DIR="${PROJECT_BINARY_DIR}/bin")

# Makes one test program from all sources under FOLDER. The other arguments are its libraries.
function(donelog_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE donelog::test_support GTest::gmock_main ${ARGN})
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${folder})
endfunction()

donelog_tests(engine donelog::store donelog::subscription donelog::http donelog_rocksdb)
donelog_tests(projections donelog::relay donelog::audit donelog::board donelog::holdups donelog::markers donelog::store)
donelog_tests(simulation donelog::runner donelog::markers donelog::care donelog::store donelog_rocksdb)
donelog_tests(cli OpenSSL::Crypto donelog::import donelog::holdups donelog::store donelog_rocksdb nlohmann_json::nlohmann_json)
add_dependencies(cli_tests donelog donelogd donelog-relay donelog-ui donelog-serve donelog-dial)
foreach(example projection watcher)
  add_executable(example_${example} ${PROJECT_SOURCE_DIR}/docs/examples/${example}.cpp)
  target_link_libraries(example_${example} PRIVATE donelog::store donelog::client)
  set_target_properties(example_${example} PROPERTIES OUTPUT_NAME ${example}
                                                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  add_dependencies(cli_tests example_${example})
endforeach()
# A client starts the donelogd beside it, and some of these tests are clients.
file(CREATE_LINK ../bin/donelogd ${CMAKE_CURRENT_BINARY_DIR}/donelogd SYMBOLIC)

# The fuzz targets, with a quick blind test of them, and the fuzzer that tools/harden builds with Clang.
add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_link_libraries(fuzz_targets PUBLIC donelog::import donelog::store nlohmann_json::nlohmann_json)
target_sources(projections_tests PRIVATE fuzz/targets_test.cpp)
target_link_libraries(projections_tests PRIVATE fuzz_targets)
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

# A verifier of proofs that shares no code with ours. It builds from Debian's Go sources, with no network.
find_program(GO_PROGRAM go)
find_path(GO_PATH src/golang.org/x/mod/sumdb/tlog PATHS /usr/share/gocode)
if(GO_PROGRAM AND GO_PATH)
  add_custom_command(OUTPUT go_verifier DEPENDS verifier/main.go
    COMMAND ${CMAKE_COMMAND} -E env GO111MODULE=off GOPATH=${GO_PATH} CGO_ENABLED=0
            GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache
            ${GO_PROGRAM} build -o go_verifier ${CMAKE_CURRENT_SOURCE_DIR}/verifier/main.go)
  add_custom_target(verifier DEPENDS go_verifier)
  add_dependencies(cli_tests verifier)
endif()

# These need the packages that tools/test installs.
file(GLOB client_tests CONFIGURE_DEPENDS clients/*.test.js)
foreach(file ${client_tests})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME Clients.${name} COMMAND node ${file})
  set_tests_properties(Clients.${name} PROPERTIES LABELS clients ENVIRONMENT DONELOG_BINARY_DIR=${PROJECT_BINARY_DIR}/bin)
endforeach()
add_test(NAME Clients.python COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/python/client_test.py)
set_tests_properties(Clients.python PROPERTIES LABELS clients ENVIRONMENT
                     "DONELOG_BINARY_DIR=${PROJECT_BINARY_DIR}/bin;PYTHONPATH=${PROJECT_SOURCE_DIR}/cli/python")
