set(WARREN_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(WARREN_SANITIZE)
  add_compile_options(-fsanitize=${WARREN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WARREN_SANITIZE})
endif()
