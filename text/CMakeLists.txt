add_library(warren_text STATIC display.cpp quantity.cpp)
target_include_directories(warren_text PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(warren_text PUBLIC fmt::fmt PRIVATE Boost::headers)
