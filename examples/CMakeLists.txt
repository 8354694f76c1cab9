foreach(pattern simple work_queue publish_subscribe routing topics rpc event_loop frames)
  add_executable(example-${pattern} ${pattern}.cpp)
  target_link_libraries(example-${pattern} PRIVATE warren::warren)
endforeach()

add_executable(example-c patterns.c)
target_link_libraries(example-c PRIVATE warren::c)
