foreach(topic escape json memory sink words)
  pmukit_test(util-${topic}-test SOURCES ${topic}_test.c LIBRARIES pmukit-util)
endforeach()
