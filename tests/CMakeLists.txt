# A test with the label `once` spends its time outside sanitized code, so CI runs it in one build.

# Each freestanding part alone, then the driver on the model.
add_subdirectory(driver)
add_subdirectory(model)
add_subdirectory(pmu)
add_subdirectory(uncore)

# The translator, against single-stepping and against native runs.
add_subdirectory(engine)
add_subdirectory(programs)

# The hosted libraries.
add_subdirectory(measure)
add_subdirectory(hosts)
add_subdirectory(events)
add_subdirectory(output)
add_subdirectory(fuzz)

# The commands, and the product as it is installed.
add_subdirectory(cli)
add_subdirectory(record)
add_subdirectory(profile)
add_subdirectory(plan)
add_subdirectory(run)
add_subdirectory(package)
add_subdirectory(examples)
