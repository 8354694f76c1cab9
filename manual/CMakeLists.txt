add_library(warren_manual STATIC completion.cpp man_page.cpp)
target_include_directories(warren_manual PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_manual PRIVATE warren::broker warren_text fmt::fmt)
