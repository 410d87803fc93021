# Starts a command, waits for it, and collects what it counted.
pmukit_hosted_directory(supervisor
  USES base util engine vpmu shm
  FOR_NOW cli
  SOURCES
    collector.c command.c ended_threads.c measure.c posed_files.c ring_reader.c)
add_dependencies(pmukit-supervisor pmukit-runtime)
