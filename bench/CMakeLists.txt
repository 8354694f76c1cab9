# The method, which needs only the public API.
add_library(warren-bench-method STATIC
  method/clock.cpp method/floor.cpp method/histogram.cpp method/payload.cpp method/process.cpp
  method/slices.cpp)
target_include_directories(warren-bench-method PUBLIC .)
target_link_libraries(warren-bench-method PUBLIC warren::warren Boost::headers Threads::Threads)

add_executable(warren-roundtrip roundtrip.cpp)
target_link_libraries(warren-roundtrip PRIVATE warren-bench-method)

if(BUILD_TESTING AND NOT WARREN_SANITIZE)
  set(smoke_tested ON)
endif()
option(WARREN_BENCHMARKS "Build warren-bench and warren-microbench" ${smoke_tested})
set(WARREN_AERON_ROOT "" CACHE PATH "An installed Aeron, for warren-bench to measure as a peer")
if(NOT WARREN_BENCHMARKS)
  return()
endif()

find_package(benchmark REQUIRED)
add_library(warren-bench-keys OBJECT rows/keys.cpp)
target_include_directories(warren-bench-keys PUBLIC .)

add_executable(warren-microbench micro.cpp)
target_link_libraries(warren-microbench PRIVATE
  warren-bench-keys warren::broker benchmark::benchmark_main)

# The flags and the reports, none of which is timed.
add_library(warren-bench-main STATIC main.cpp runner.cpp results.cpp markdown.cpp json.cpp)
target_compile_options(warren-bench-main PRIVATE -Og)
target_link_libraries(warren-bench-main PRIVATE
  warren-bench-method CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

add_executable(warren-bench
  rows/amqp.cpp rows/bridge.cpp
  rows/capacity.cpp rows/catalogue.cpp rows/cliffs.cpp rows/crowds.cpp
  rows/durable.cpp rows/handlers.cpp rows/latency.cpp rows/routing.cpp rows/streams.cpp)
target_link_libraries(warren-bench PRIVATE
  warren-bench-main warren-bench-method warren-bench-keys fmt::fmt)
add_dependencies(warren-bench warrend warren_cli)

target_sources(warren-bench PRIVATE rows/languages.cpp)
target_link_libraries(warren-bench PRIVATE warren::c)
if(TARGET warren_python)
  add_dependencies(warren-bench warren_python)
  target_compile_definitions(warren-bench PRIVATE PYTHON_PATH="${Python_EXECUTABLE}"
    PYTHON_PACKAGES="${PROJECT_BINARY_DIR}/python" PYTHON_SIDE="${CMAKE_CURRENT_SOURCE_DIR}/side.py")
endif()

# A peer joins if it is installed. Each is a unit of its own, so no rival shapes its inlining.
function(warren_bench_peer name found)
  if(found)
    target_sources(warren-bench PRIVATE peers/${name}.cpp)
    set_source_files_properties(peers/${name}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_link_libraries(warren-bench PRIVATE ${ARGN})
  else()
    message(STATUS "warren-bench leaves out ${name}, which is not installed")
  endif()
endfunction()

foreach(name boost_queue futex unix_socket)
  warren_bench_peer(${name} TRUE)
endforeach()

find_path(WARREN_MOODYCAMEL concurrentqueue/blockingconcurrentqueue.h)
warren_bench_peer(moodycamel "${WARREN_MOODYCAMEL}")

find_path(WARREN_ZEROMQ zmq.h)
warren_bench_peer(zeromq "${WARREN_ZEROMQ}" zmq)

find_path(WARREN_RABBITMQ amqp_tcp_socket.h)
warren_bench_peer(rabbitmq "${WARREN_RABBITMQ}" rabbitmq)

find_program(WARREN_ROUDI iox-roudi)
if(WARREN_ROUDI)
  find_package(iceoryx_binding_c QUIET)
endif()
warren_bench_peer(iceoryx "${iceoryx_binding_c_FOUND}" iceoryx_binding_c::iceoryx_binding_c)
set_property(SOURCE peers/iceoryx.cpp PROPERTY COMPILE_DEFINITIONS ROUDI_PATH="${WARREN_ROUDI}")

if(WARREN_AERON_ROOT)
  find_package(aeron REQUIRED CONFIG PATHS ${WARREN_AERON_ROOT} NO_DEFAULT_PATH)
  warren_bench_peer(aeron TRUE aeron::aeron_static)
  set_property(SOURCE peers/aeron.cpp
               PROPERTY COMPILE_DEFINITIONS AERONMD_PATH="${WARREN_AERON_ROOT}/bin/aeronmd")
endif()

if(BUILD_TESTING)
  add_test(NAME bench.rows_run COMMAND warren-bench --quick)
  add_test(NAME bench.micro_benchmarks_run COMMAND warren-microbench --benchmark_min_time=0)
  # Processes that spin on pinned cores crawl beside other tests.
  set_tests_properties(bench.rows_run bench.micro_benchmarks_run
                       PROPERTIES LABELS no-sanitizer RUN_SERIAL TRUE TIMEOUT 300)
endif()
