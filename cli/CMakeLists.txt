add_executable(warren_cli
  admin.cpp
  child.cpp
  command_line.cpp
  descriptor.cpp
  hangup_watch.cpp
  listing.cpp
  main.cpp
  printer.cpp
  quantity.cpp
  receive.cpp
  send.cpp
  signals.cpp
  text.cpp)
set_target_properties(warren_cli PROPERTIES OUTPUT_NAME warren)
target_link_libraries(warren_cli PRIVATE
  warren::warren CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
