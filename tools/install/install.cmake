# What `cmake --install` lays down. Each component is one Debian package: see package.cmake.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)

# The engine. Its headers keep their paths, under a folder of their own that the targets add to the include path.
get_property(engine_targets DIRECTORY engine PROPERTY BUILDSYSTEM_TARGETS)
foreach(target ${engine_targets})
  string(REPLACE donelog_ "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
endforeach()
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/donelog)
install(TARGETS ${engine_targets} EXPORT donelogTargets
        ARCHIVE COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/donelog)
install(DIRECTORY engine DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/donelog COMPONENT library FILES_MATCHING PATTERN *.h)
install(EXPORT donelogTargets NAMESPACE donelog:: DESTINATION ${package_folder} COMPONENT library)
configure_file(tools/install/donelogConfig.cmake.in donelogConfig.cmake @ONLY)
write_basic_package_version_file(donelogConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/donelogConfig.cmake ${PROJECT_BINARY_DIR}/donelogConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT library)

if(NOT DONELOG_PROGRAMS)
  return()
endif()

# Nothing may go in share/donelog: under the prefix ~/.local, that is the default store.
install(TARGETS donelog donelogd donelog-ui donelog-serve donelog-dial)
install(PROGRAMS tools/finish-task.sh TYPE BIN RENAME donelog-finish-task)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC USE_SOURCE_PERMISSIONS)
install(FILES tools/hook-settings.json DESTINATION ${CMAKE_INSTALL_DOCDIR}/tools)
install(DIRECTORY tools/prometheus DESTINATION ${CMAKE_INSTALL_DOCDIR}/tools)

# The rest is written while installing, since `--prefix` is not known before then.
install(CODE "set(CMAKE_INSTALL_BINDIR [[${CMAKE_INSTALL_BINDIR}]])
              set(CMAKE_INSTALL_DATADIR [[${CMAKE_INSTALL_DATADIR}]])
              set(CMAKE_INSTALL_MANDIR [[${CMAKE_INSTALL_MANDIR}]])
              include([[${CMAKE_CURRENT_LIST_DIR}/generate.cmake]])" ALL_COMPONENTS)
install(CODE "donelog_install_help([[$<TARGET_FILE:donelog>]])
              donelog_install_units(donelog-pickup)
              donelog_install_units(donelog-serve)")

# Apart, so that one machine needs no NATS.
install(TARGETS donelog-relay COMPONENT relay)
install(CODE "donelog_install_manual_link(donelog-relay)
              donelog_install_units(donelog-relay)" COMPONENT relay)

include(${CMAKE_CURRENT_LIST_DIR}/package.cmake)
