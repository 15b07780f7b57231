# A project of its own that uses the engine: an installed one, or with -DDONELOG_URL=… one that it fetches.
cmake_minimum_required(VERSION 3.25)
project(bank LANGUAGES CXX)

if(DONELOG_URL)
  include(FetchContent)
  FetchContent_Declare(donelog GIT_REPOSITORY "${DONELOG_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(donelog)
else()
  find_package(donelog 0.1 REQUIRED)
endif()

add_executable(projection projection.cpp)
target_link_libraries(projection PRIVATE donelog::store donelog::subscription)
add_executable(watcher watcher.cpp)
target_link_libraries(watcher PRIVATE donelog::client)
