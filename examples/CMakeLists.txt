foreach(pattern simple work_queue publish_subscribe routing topics rpc event_loop frames)
  add_executable(example-${pattern} ${pattern}.cpp)
  target_link_libraries(example-${pattern} PRIVATE warren::warren)
endforeach()

add_executable(example-c patterns.c)
target_link_libraries(example-c PRIVATE warren::c)
if(WARREN_SANITIZE)  # The library needs the sanitizers' C++ parts.
  set_target_properties(example-c PROPERTIES LINKER_LANGUAGE CXX)
endif()
