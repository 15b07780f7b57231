find_package(SQLite3 REQUIRED)
find_library(HIREDIS_LIBRARY hiredis REQUIRED)

add_executable(load load.cpp events.cpp wire.cpp)
target_link_libraries(load PRIVATE donelog::http SQLite::SQLite3 OpenSSL::SSL ${HIREDIS_LIBRARY})

add_executable(bare bare.cpp)
target_link_libraries(bare PRIVATE donelog::http)

add_executable(publish publish.cpp)
target_link_libraries(publish PRIVATE donelog::base ${NATS_LIBRARY})
