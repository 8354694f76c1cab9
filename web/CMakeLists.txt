add_library(warren_metrics STATIC metrics.cpp)
target_include_directories(warren_metrics PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_metrics PUBLIC warren::broker warren_bridge_base warren_text fmt::fmt)

# The page is one document, compiled in as a string.
foreach(part style.css model.js draw.js view.js page.html)
  file(READ page/${part} ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${part})
endforeach()
string(CONFIGURE "${page.html}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)

add_library(warren_web STATIC host.cpp server.cpp site.cpp)
target_include_directories(warren_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warren_web PUBLIC warren_metrics
                                 PRIVATE warren_net Boost::headers nlohmann_json::nlohmann_json)
# It only moves a few large strings, and optimising Beast would double its time to compile.
set_source_files_properties(server.cpp PROPERTIES COMPILE_OPTIONS -O0)
