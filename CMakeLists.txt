cmake_minimum_required(VERSION 3.25)
project(donelog VERSION 0.2.0 DESCRIPTION "An append-only event log with durable cursors" LANGUAGES CXX)

option(DONELOG_PROGRAMS "Build donelog and donelogd, not only the engine" ${PROJECT_IS_TOP_LEVEL})
option(DONELOG_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DONELOG_INSTALL "Add the rules that install and package it" ${PROJECT_IS_TOP_LEVEL})
option(DONELOG_STATIC_CLIENT "Link the client statically, which saves most of its start-up time" ON)
option(DONELOG_TCMALLOC "Link the owner with tcmalloc, which makes task requests a fifth faster" ON)
option(DONELOG_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

# Designated initialisers leave defaults out on purpose. GCC 12's -Wrestrict misfires on std::string.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${DONELOG_WERROR}>:-Werror>)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json program_options url)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto SSL)
find_package(Threads REQUIRED)

# Makes the library donelog::NAME from the sources in FOLDER. The other arguments go to target_link_libraries.
function(donelog_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(donelog_${name} STATIC ${sources})
  add_library(donelog::${name} ALIAS donelog_${name})
  target_compile_features(donelog_${name} PUBLIC cxx_std_20)
  target_include_directories(donelog_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(donelog_${name} ${ARGN})
endfunction()

add_subdirectory(engine)
if(DONELOG_PROGRAMS)
  add_subdirectory(projections)
  add_subdirectory(cli)
endif()
if(DONELOG_INSTALL)
  include(tools/install/install.cmake)
endif()
if(DONELOG_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools/benchmark)
endif()
