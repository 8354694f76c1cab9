add_executable(warrend amqp_service.cpp command_line.cpp main.cpp readiness.cpp)
target_link_libraries(warrend PRIVATE
  warren_amqp_access warren_bridge warren_config warren_manual warren_web CLI11::CLI11 spdlog::spdlog)
# The work is all in the libraries, and CLI11 is slow to optimise.
target_compile_options(warrend PRIVATE -O0)
