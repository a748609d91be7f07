find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(tenure_cli arguments.cpp devices.cpp eval.cpp json.cpp main.cpp output.cpp)
set_target_properties(tenure_cli PROPERTIES OUTPUT_NAME tenure)
target_link_libraries(tenure_cli PRIVATE tenure::tenure CLI11::CLI11 nlohmann_json::nlohmann_json)
tenure_set_warnings(tenure_cli)
install(TARGETS tenure_cli)
