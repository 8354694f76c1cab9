add_library(warren_net STATIC address.cpp admission.cpp)
target_link_libraries(warren_net PUBLIC warren_text)
