# In the order of docs/design/architecture.md: a folder includes only those above it.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Makes the program NAME from the sources in FOLDER. The other arguments are its libraries.
function(donelog_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

donelog_library(terminal terminal PUBLIC donelog::tasks nlohmann_json::nlohmann_json)
donelog_library(protocol protocol PUBLIC donelog::client donelog::markers donelog::care PRIVATE Boost::url)
set_source_files_properties(protocol/version.cpp PROPERTIES COMPILE_DEFINITIONS DONELOG_VERSION="${PROJECT_VERSION}")

# The archives, so that the client can be static.
find_library(ZLIB_ARCHIVE NAMES libz.a z REQUIRED)
find_library(ZSTD_ARCHIVE NAMES libzstd.a zstd REQUIRED)
donelog_library(args client/args PUBLIC donelog::protocol donelog::terminal PRIVATE Boost::program_options)
donelog_library(help client/help PUBLIC donelog::args)
donelog_library(render client/render PUBLIC donelog::protocol donelog::terminal donelog::holdups)
donelog_library(agents client/agents PUBLIC donelog::args)
donelog_library(attempts client/attempts PUBLIC donelog::agents)
donelog_library(import client/import PUBLIC donelog::args PRIVATE ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE})
target_include_directories(donelog_import SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
donelog_library(pickup client/pickup PUBLIC donelog::agents PRIVATE donelog::holdups)
donelog_library(doctor client/doctor PUBLIC donelog::pickup donelog::render)
donelog_library(init client/init PUBLIC donelog::doctor)
# `init` writes the runner's unit where none was installed.
set(unit ${PROJECT_SOURCE_DIR}/tools/systemd/donelog-pickup.service)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${unit})
file(READ ${unit} unit_text)
file(CONFIGURE OUTPUT runner_unit.cpp @ONLY
     CONTENT "namespace donelog::cli { extern const char* const kRunnerUnit = R\"unit(@unit_text@)unit\"; }\n")
target_sources(donelog_init PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/runner_unit.cpp)
donelog_library(subscribers client/subscribers PUBLIC donelog::args)
donelog_library(mcp client/mcp PUBLIC donelog::args)
donelog_library(commands client/commands PUBLIC donelog::help donelog::attempts donelog::import donelog::init
                donelog::subscribers donelog::mcp)
# Commands register themselves, so nothing refers to them, and the linker would leave them out.
donelog_program(donelog client $<LINK_LIBRARY:WHOLE_ARCHIVE,donelog::commands>)
set_target_properties(donelog PROPERTIES DONELOG_STATIC ${DONELOG_STATIC_CLIENT})
target_link_options(donelog PRIVATE -Wl,--gc-sections $<$<BOOL:${DONELOG_STATIC_CLIENT}>:-static>)

donelog_library(owner_store owner/store PUBLIC donelog::protocol donelog::store)
donelog_library(handlers owner/handlers PUBLIC donelog::owner_store PRIVATE donelog::audit donelog::holdups)
donelog_program(donelogd owner donelog::handlers Boost::program_options OpenSSL::Crypto)
# jemalloc is as fast, but hangs under faketime.
if(DONELOG_TCMALLOC)
  find_library(TCMALLOC_LIBRARY tcmalloc_minimal REQUIRED)
  find_path(TCMALLOC_INCLUDE_DIR gperftools/malloc_extension.h REQUIRED)
  target_link_libraries(donelogd PRIVATE ${TCMALLOC_LIBRARY})
  target_include_directories(donelogd SYSTEM PRIVATE ${TCMALLOC_INCLUDE_DIR})
  set_source_files_properties(owner/main.cpp PROPERTIES COMPILE_DEFINITIONS DONELOG_TCMALLOC)
endif()

# What `donelog relay` becomes. Nothing else links libnats.
find_library(NATS_LIBRARY nats REQUIRED)
donelog_program(donelog-relay relay donelog::protocol donelog::terminal ${NATS_LIBRARY} OpenSSL::SSL)

# The page and its server, which `donelog ui` becomes.
file(GLOB page CONFIGURE_DEPENDS ui/page/*)
add_custom_command(OUTPUT page_files.cpp DEPENDS ${page} ui/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page}" -P ${CMAKE_CURRENT_SOURCE_DIR}/ui/embed.cmake)
donelog_program(donelog-ui ui donelog::protocol donelog::terminal donelog::board donelog::holdups OpenSSL::Crypto)
target_sources(donelog-ui PRIVATE page_files.cpp)

# The two ends of the network: what `donelog serve` becomes, and what a command uses to reach it.
donelog_program(donelog-serve serve donelog::protocol donelog::terminal OpenSSL::SSL)
donelog_program(donelog-dial dial donelog::protocol OpenSSL::SSL)
