set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# In api/, X_routes.cpp is the owner's side of a group of routes. The rest is the client's, or shared.
file(GLOB routes CONFIGURE_DEPENDS api/*_routes.cpp)
file(GLOB stubs CONFIGURE_DEPENDS api/*.cpp)
list(FILTER stubs EXCLUDE REGEX "_routes\\.cpp$")
add_library(donelog_api STATIC ${stubs})
add_library(donelog::api ALIAS donelog_api)
target_link_libraries(donelog_api PUBLIC donelog::http donelog::process donelog::subscription donelog::tasks)
set_source_files_properties(api/version.cpp PROPERTIES COMPILE_DEFINITIONS DONELOG_VERSION="${PROJECT_VERSION}")

find_library(ZLIB_ARCHIVE NAMES libz.a z REQUIRED)
find_library(ZSTD_ARCHIVE NAMES libzstd.a zstd REQUIRED)

# Commands register themselves, so an archive would lose them.
file(GLOB client CONFIGURE_DEPENDS main.cpp framework/*.cpp commands/*.cpp import/*.cpp)
add_executable(donelog ${client})
target_link_libraries(donelog PRIVATE donelog::api donelog::bridge donelog::pickup donelog::proof donelog::relay
                                      Boost::program_options ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE})
target_include_directories(donelog SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_target_properties(donelog PROPERTIES DONELOG_STATIC ${DONELOG_STATIC_CLIENT})
target_link_options(donelog PRIVATE -Wl,--gc-sections $<$<BOOL:${DONELOG_STATIC_CLIENT}>:-static>)

file(GLOB owner CONFIGURE_DEPENDS owner/*.cpp)
add_executable(donelogd ${owner} ${routes})
target_link_libraries(donelogd PRIVATE donelog::api donelog::audit donelog::key donelog::pickup donelog::relay donelog::service
                                       donelog::store Boost::program_options OpenSSL::Crypto)

# What `donelog relay` becomes. Nothing else links libnats.
find_library(NATS_LIBRARY nats REQUIRED)
file(GLOB relay CONFIGURE_DEPENDS relay/*.cpp)
add_executable(donelog-relay ${relay} framework/output.cpp framework/environment.cpp)
target_link_libraries(donelog-relay PRIVATE donelog::api donelog::relay ${NATS_LIBRARY} OpenSSL::SSL)

# The page and its server, which `donelog ui` becomes.
file(GLOB page CONFIGURE_DEPENDS ui/page/*)
add_custom_command(OUTPUT page_files.cpp DEPENDS ${page} ui/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page}" -P ${CMAKE_CURRENT_SOURCE_DIR}/ui/embed.cmake)
file(GLOB ui CONFIGURE_DEPENDS ui/*.cpp)
add_executable(donelog-ui ${ui} page_files.cpp framework/environment.cpp framework/output.cpp)
target_link_libraries(donelog-ui PRIVATE donelog::api donelog::board donelog::pickup donelog::relay donelog::service
                                         OpenSSL::Crypto)
