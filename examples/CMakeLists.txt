foreach(pattern simple work_queue publish_subscribe routing topics rpc)
  add_executable(example-${pattern} ${pattern}.cpp)
  target_link_libraries(example-${pattern} PRIVATE warren::warren)
endforeach()
