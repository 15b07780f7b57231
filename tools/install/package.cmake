# The Debian packages that CPack makes, one for each component.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PACKAGE_CONTACT "The donelog maintainers <donelog@example.org>" CACHE STRING "The packages' Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "append-only event log with durable cursors")
set(CPACK_STRIP_FILES ON)
# Staging by DESTDIR leaves the prefix as it will be, and the units need that.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME donelog)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION
    "donelog records how each task ends, and wakes whoever must act on it, once.
This package has the command, the process that owns a store, and the user
units for systemd.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SUGGESTS "donelog-relay, apprise, tmux")

set(CPACK_DEBIAN_RELAY_PACKAGE_NAME donelog-relay)
set(CPACK_DEBIAN_RELAY_DESCRIPTION
    "This package adds `donelog relay`, which exchanges events with other machines
through NATS JetStream, and its user unit for systemd.")
set(CPACK_DEBIAN_RELAY_PACKAGE_DEPENDS "donelog (= ${PROJECT_VERSION})")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libdonelog-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION
    "This package has donelog's engine, for a C++20 program to hold in its own
process: headers, static libraries and a CMake package.")
set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "libboost${boost}, libboost-json${boost}, libboost-url${boost}, librocksdb-dev, libssl-dev, libutf8proc-dev, libzstd-dev")

include(CPack)
