add_library(stepper STATIC stepper.c classify.c)
pmukit_hosted(stepper)

add_executable(single-step step_main.c)
pmukit_hosted(single-step)
target_link_libraries(single-step PRIVATE stepper)

include(lead.cmake OPTIONAL)
