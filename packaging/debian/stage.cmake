# CPack runs this on the tree that it is about to pack.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(root ${CPACK_TEMPORARY_DIRECTORY})
  file(COPY ${root}/usr/share/warren/warren.toml DESTINATION ${root}/etc/warren)
  file(RENAME ${root}/usr/share/doc/warren/LICENSE ${root}/usr/share/doc/warren/copyright)
  file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
  file(GLOB pages ${root}/usr/share/man/man1/*.1)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
